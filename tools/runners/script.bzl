"""A script as an executable target. sh_binary would need rules_shell from Bazel 9 on."""

def _script_impl(ctx):
    # The suffix keeps the script from shadowing a program of the target's name on PATH.
    executable = ctx.actions.declare_file(ctx.label.name + ".runner")
    ctx.actions.symlink(output = executable, target_file = ctx.file.src, is_executable = True)
    return [DefaultInfo(executable = executable)]

script = rule(
    implementation = _script_impl,
    attrs = {"src": attr.label(allow_single_file = True, mandatory = True)},
    executable = True,
)

"""Tests that misuse does not compile.

The compiler runs in the build, where the configuration's toolchain is at hand. Its verdicts go
into an ordinary test program, which runs wherever the other tests do.
"""

load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc:defs.bzl", "CcInfo", "cc_common", "cc_test")

_TOOLCHAIN_TYPE = "@bazel_tools//tools/cpp:toolchain_type"

def _attempts_impl(ctx):
    toolchain = ctx.toolchains[_TOOLCHAIN_TYPE].cc
    headers = cc_common.merge_compilation_contexts(
        compilation_contexts = [dep[CcInfo].compilation_context for dep in ctx.attr.deps],
    )
    action = dict(
        action_name = ACTION_NAMES.cpp_compile,
        feature_configuration = cc_common.configure_features(
            ctx = ctx,
            cc_toolchain = toolchain,
            requested_features = ctx.features,
            unsupported_features = ctx.disabled_features,
        ),
    )
    compiler = cc_common.get_tool_for_action(**action)

    outputs = []
    for source in ctx.files.srcs:
        output = ctx.actions.declare_file("{}/{}".format(ctx.label.name, source.basename))
        object_path = output.path + ".o"
        variables = cc_common.create_compile_variables(
            cc_toolchain = toolchain,
            feature_configuration = action["feature_configuration"],
            source_file = source.path,
            output_file = object_path,
            user_compile_flags = ctx.fragments.cpp.copts + ctx.fragments.cpp.cxxopts,
            preprocessor_defines = headers.defines,
            include_directories = headers.includes,
            quote_include_directories = headers.quote_includes,
            system_include_directories = depset(
                transitive = [headers.system_includes, headers.external_includes],
            ),
        )
        flags = cc_common.get_memory_inefficient_command_line(variables = variables, **action)
        ctx.actions.run_shell(
            command = 'bash "$@" >' + output.path,
            arguments = [ctx.file._script.path, source.path, object_path, compiler] + flags,
            env = cc_common.get_environment_variables(variables = variables, **action),
            use_default_shell_env = True,
            inputs = depset(
                [source, ctx.file._script],
                transitive = [headers.headers, toolchain.all_files],
            ),
            outputs = [output],
            mnemonic = "CompileMisuse",
            progress_message = "Trying to compile " + source.short_path,
        )
        outputs.append(output)
    return [DefaultInfo(files = depset(outputs))]

_attempts = rule(
    implementation = _attempts_impl,
    attrs = {
        "deps": attr.label_list(providers = [CcInfo]),
        "srcs": attr.label_list(allow_files = [".cc"], allow_empty = False),
        "_script": attr.label(allow_single_file = True, default = ":attempt.sh"),
    },
    fragments = ["cpp"],
    toolchains = [_TOOLCHAIN_TYPE],
)

def misuse_test(name, srcs, deps, **kwargs):
    """Declares a test with one case for each source file.

    A case passes if its file fails to compile with the error that its first line gives, as
    `// error: <text>`, and does compile when WEFT_CONTROL is defined.

    Args:
      name: The test's name.
      srcs: The files of misuse.
      deps: The libraries that they include.
      **kwargs: Passed to cc_test.
    """
    _attempts(name = name + "_attempts", srcs = srcs, deps = deps, testonly = True)
    cc_test(
        name = name,
        srcs = [name + "_attempts"],
        deps = [Label(":attempt"), Label("@googletest//:gtest_main")],
        **kwargs
    )

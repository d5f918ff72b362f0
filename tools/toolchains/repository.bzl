"""Finds a compiler on this machine and makes a C++ toolchain of it."""

_BUILD = """\
load("{config_bzl}", "gcc_like_toolchain")

gcc_like_toolchain(
    name = "cc_toolchain",
    compile_flags = {compile_flags},
    compiler = "{compiler}",
    cxx_flags = {cxx_flags},
    include_directories = {include_directories},
    link_flags = {link_flags},
    os = "{os}",
)
"""

_BUILD_IF_MISSING = """\
load("{missing_bzl}", "missing")

missing(
    name = "cc_toolchain",
    message = {message},
    visibility = ["//visibility:public"],
)
"""

# The version is there so that an upgraded tool does not reuse the old one's cached results.
_WRAPPER = """\
#!/bin/sh
# {version}
exec {command} "$@"
"""

def _run(ctx, command):
    result = ctx.execute(command, environment = {"LC_ALL": "C"})
    if result.return_code != 0:
        fail("weft: `{}` failed:\n{}".format(" ".join(command), result.stderr))
    return result

def _find(ctx, name):
    # tools/bazelw names the folder of the zig that it installs.
    folder = ctx.getenv("WEFT_ZIG_BIN") if name == "zig" else None
    if folder and ctx.path(folder).get_child(name).exists:
        return ctx.path(folder).get_child(name)
    return ctx.which(name)

def _environment(ctx, name):
    if name != "zig":
        return []

    # Actions have no HOME, from which zig would work out where to keep the libraries it builds.
    cache = ctx.getenv("ZIG_GLOBAL_CACHE_DIR") or ctx.getenv("HOME", "") + "/.cache/zig"
    return ["env", "ZIG_GLOBAL_CACHE_DIR=" + cache, "ZIG_LOCAL_CACHE_DIR=" + cache]

def _write_wrapper(ctx, name, command):
    program = _find(ctx, command[0])
    ctx.watch(program)
    words = _environment(ctx, command[0]) + [str(program)] + command[1:]
    ctx.file(name, _WRAPPER.format(
        version = _run(ctx, words + ["--version"]).stdout.splitlines()[0],
        command = " ".join(["'{}'".format(word) for word in words]),
    ))

def _include_directories(ctx, flags):
    """Asks the compiler where its own headers are, which Bazel lets a source include freely."""
    ctx.file("empty.cc")
    report = _run(ctx, ["./cc", "-E", "-v", "empty.cc"] + flags).stderr
    listing = report.partition("#include <...> search starts here:")[2]
    directories = {}
    for line in listing.partition("End of search list.")[0].strip().splitlines():
        path = ctx.path(line.strip().removesuffix(" (framework directory)"))
        directories[str(path)] = True
        directories[str(path.realpath)] = True
    return directories.keys()

def _stand_in_for(ctx, program):
    """Lets `bazel vendor` and `bazel fetch --all` pass, and looks again once it is installed."""
    for folder in ctx.getenv("PATH", "").split(":") + [ctx.getenv("WEFT_ZIG_BIN", "")]:
        if folder.startswith("/"):
            ctx.watch(folder + "/" + program)
    ctx.file("BUILD", _BUILD_IF_MISSING.format(
        message = repr("weft: this platform needs `{}` on PATH. Install {}.".format(program, ctx.attr.provider)),
        missing_bzl = Label(":missing.bzl"),
    ))

def _toolchain_repository_impl(ctx):
    for program in [ctx.attr.cc[0], ctx.attr.ar[0]]:
        if not _find(ctx, program):
            _stand_in_for(ctx, program)
            return
    _write_wrapper(ctx, "cc", ctx.attr.cc)
    _write_wrapper(ctx, "ar", ctx.attr.ar)
    for file, path in ctx.attr.files.items():
        ctx.file("files/" + path, ctx.read(file), executable = False)
    files = str(ctx.path("files"))
    compile_flags = [flag.format(files = files) for flag in ctx.attr.compile_flags]
    ctx.file("BUILD", _BUILD.format(
        compile_flags = compile_flags,
        compiler = ctx.attr.compiler,
        config_bzl = Label(":config.bzl"),
        cxx_flags = ctx.attr.cxx_flags,
        include_directories = _include_directories(ctx, compile_flags + ctx.attr.cxx_flags),
        link_flags = [flag.format(files = files) for flag in ctx.attr.link_flags],
        os = ctx.attr.os,
    ))

toolchain_repository = repository_rule(
    implementation = _toolchain_repository_impl,
    doc = "A C++ toolchain, `:cc_toolchain`, around a compiler that takes GCC's flags.",
    attrs = {
        "ar": attr.string_list(doc = "The archiver's command.", mandatory = True),
        "cc": attr.string_list(doc = "The compiler driver's command.", mandatory = True),
        "compile_flags": attr.string_list(doc = "For every source file."),
        "compiler": attr.string(doc = "The name that a `select` sees.", mandatory = True),
        "cxx_flags": attr.string_list(doc = "For C++ source files."),
        "files": attr.label_keyed_string_dict(
            doc = "Files that the compiler needs, and their paths below `{files}` in flags.",
        ),
        "link_flags": attr.string_list(doc = "For linking executables and shared libraries."),
        "os": attr.string(doc = "Decides how outputs are named.", mandatory = True),
        "provider": attr.string(doc = "What to install if a tool is missing.", mandatory = True),
    },
    configure = True,
)

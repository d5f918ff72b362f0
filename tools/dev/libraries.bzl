"""Makes Bazel targets of development libraries that are installed on this machine."""

_HOW = """weft: the benchmarks and some examples need Boost, oneTBB, Eigen, Taskflow and the
OpenTelemetry headers. Run `tools/setup/install peers`, then build with tools/bazelw.
"""

def _dev_libraries_impl(ctx):
    # Only tools/bazelw sets this, so plain Bazel never installs anything.
    prefix = ctx.getenv("WEFT_PEERS")
    if not prefix:
        # So that `bazel vendor` passes. A build that names one of the libraries gets the error.
        ctx.file("BUILD", "fail({})".format(repr(_HOW)))
        return
    result = ctx.execute([ctx.path(ctx.attr._install), "peers"], timeout = 1800)
    if result.return_code != 0:
        fail(result.stderr + _HOW)
    ctx.symlink(prefix + "/include", "include")
    ctx.symlink(prefix + "/lib", "lib")
    ctx.symlink("/usr/include/eigen3", "eigen3")
    ctx.symlink(ctx.attr._build_file, "BUILD")

dev_libraries = repository_rule(
    implementation = _dev_libraries_impl,
    doc = "Installs the libraries when a build first names one of them.",
    attrs = {
        "_build_file": attr.label(default = ":weft_dev.BUILD"),
        "_install": attr.label(default = "//tools/setup:install"),
    },
    configure = True,
)

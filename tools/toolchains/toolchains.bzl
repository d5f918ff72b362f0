"""The table of toolchains: which platform each is for, and how its compiler is called."""

load(":repository.bzl", "toolchain_repository")

_X86_64 = "@platforms//cpu:x86_64"
_LINUX = "@platforms//os:linux"
_WINDOWS = "@platforms//os:windows"

# `target` lists constraints; the other keys are attributes of toolchain_repository.
_TOOLCHAINS = {
    "mingw": dict(
        target = [_WINDOWS, _X86_64, "//tools/platforms:default_libc"],
        os = "windows",
        compiler = "mingw-gcc",
        cc = ["x86_64-w64-mingw32-gcc-posix"],
        ar = ["x86_64-w64-mingw32-ar"],
        # Its headers are symbolic links, which Bazel must see unresolved.
        compile_flags = ["-fno-canonical-system-headers"],
        link_flags = ["-static", "-lstdc++"],
        provider = "Debian's g++-mingw-w64-x86-64-posix",
    ),
}

# buildifier: disable=unnamed-macro
def toolchain_repositories():
    """Declares @weft_cc_<name> for each toolchain. Bazel fetches one when it is selected."""
    for name, spec in _TOOLCHAINS.items():
        attributes = {key: value for key, value in spec.items() if key != "target"}
        toolchain_repository(name = "weft_cc_" + name, **attributes)

# buildifier: disable=unused-variable
def declare_toolchains(name):
    """Declares a `toolchain` target for each row of the table.

    Args:
      name: Unused; each target is named after its row.
    """
    for row, spec in _TOOLCHAINS.items():
        native.toolchain(
            name = row,
            exec_compatible_with = [_LINUX, _X86_64],
            target_compatible_with = spec["target"],
            toolchain = "@weft_cc_{}//:cc_toolchain".format(row),
            toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
        )

"""The table of toolchains: which platform each is for, and how its compiler is called."""

load(":repository.bzl", "toolchain_repository")

_ARM64 = "@platforms//cpu:aarch64"
_X86_64 = "@platforms//cpu:x86_64"
_LINUX = "@platforms//os:linux"
_WINDOWS = "@platforms//os:windows"
_DEFAULT_LIBC = "//tools/platforms:default_libc"

def _clang(library, link_flags, cxx_flags = []):
    return dict(
        target = [_LINUX, _X86_64, _DEFAULT_LIBC, "//tools/platforms:clang_with_" + library],
        os = "linux",
        compiler = "clang",
        cc = ["clang-19"],
        ar = ["ar"],
        compile_flags = ["-fPIC"],
        cxx_flags = cxx_flags,
        link_flags = link_flags + ["-lm"],
        provider = "Debian's clang-19 and libc++-19-dev",
    )

def _zig(triple, os, target, compile_flags = [], link_flags = [], files = {}):
    return dict(
        target = target,
        os = os,
        compiler = "clang",
        cc = ["zig", "c++", "-target", triple],
        ar = ["zig", "ar"],
        # Unlike other compilers, zig turns on debug information and UBSan unless told not to.
        compile_flags = ["-fPIC", "-g0", "-fno-sanitize=undefined"] + compile_flags,
        # The first link compiles the C and C++ libraries, with the link's own -O level.
        link_flags = ["-O2"] + link_flags,
        files = files,
        provider = "zig 0.15",
    )

# `target` lists constraints; the other keys are attributes of toolchain_repository.
_TOOLCHAINS = {
    "arm64": dict(
        target = [_LINUX, _ARM64, _DEFAULT_LIBC],
        os = "linux",
        compiler = "gcc",
        cc = ["aarch64-linux-gnu-gcc"],
        ar = ["aarch64-linux-gnu-ar"],
        compile_flags = ["-fPIC"],
        link_flags = ["-lstdc++", "-lm"],
        provider = "Debian's g++-aarch64-linux-gnu",
    ),
    "clang_libcxx": _clang(
        "libcxx",
        # std::stop_token is experimental in libc++ 19.
        cxx_flags = ["-stdlib=libc++", "-fexperimental-library"],
        # glibc's pthread_exit and pthread_cancel always unwind with libgcc_s, so it has to come
        # before LLVM's libunwind and be the unwinder of the whole process.
        link_flags = ["-Wl,--no-as-needed", "-lgcc_s", "-lc++experimental", "-lc++"],
    ),
    "clang_libstdcxx": _clang("libstdcxx", link_flags = ["-lstdc++"]),
    "freebsd": _zig("x86_64-freebsd", "freebsd", ["@platforms//os:freebsd", _X86_64]),
    "macos": _zig(
        "aarch64-macos",
        "macos",
        ["@platforms//os:macos", _ARM64],
        compile_flags = ["-F{files}"],
        link_flags = ["-F{files}"],
        files = {
            Label(":core_foundation.h"): "CoreFoundation.framework/Headers/CFTimeZone.h",
            Label(":core_foundation.tbd"): "CoreFoundation.framework/CoreFoundation.tbd",
        },
    ),
    "mingw": dict(
        target = [_WINDOWS, _X86_64, _DEFAULT_LIBC],
        os = "windows",
        compiler = "mingw-gcc",
        cc = ["x86_64-w64-mingw32-gcc-posix"],
        ar = ["x86_64-w64-mingw32-ar"],
        # Its headers are symbolic links, which Bazel must see unresolved.
        compile_flags = ["-fno-canonical-system-headers"],
        link_flags = ["-static", "-lstdc++"],
        provider = "Debian's g++-mingw-w64-x86-64-posix",
    ),
    "musl": _zig("x86_64-linux-musl", "linux", [_LINUX, _X86_64, "//tools/platforms:musl"]),
    "ucrt": _zig(
        "x86_64-windows-gnu",
        "windows",
        [_WINDOWS, _X86_64, "//tools/platforms:ucrt"],
        # For any later Windows than 11's first, Abseil wants WinRT headers that zig lacks.
        compile_flags = ["-DNTDDI_VERSION=0x0A00000B"],
        # Abseil asks for this library only if the compiler is called MinGW or MSVC.
        link_flags = ["-ldbghelp"],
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

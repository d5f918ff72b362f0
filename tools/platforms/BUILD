# The platforms that weft is tested for. //tools/toolchains has a toolchain for each.

package(default_visibility = ["//visibility:public"])

# Which C library a program links, where an OS has more than one.
constraint_setting(
    name = "libc",
    default_constraint_value = ":default_libc",
)

# glibc on Linux; msvcrt.dll with MinGW-w64.
constraint_value(
    name = "default_libc",
    constraint_setting = ":libc",
)

# Linked statically, so a program cannot load shared libraries.
constraint_value(
    name = "musl",
    constraint_setting = ":libc",
)

constraint_value(
    name = "ucrt",
    constraint_setting = ":libc",
)

# Asks for Clang on Linux in place of the machine's own compiler, and names the C++ library.
constraint_setting(name = "clang")

constraint_value(
    name = "clang_with_libcxx",
    constraint_setting = ":clang",
)

constraint_value(
    name = "clang_with_libstdcxx",
    constraint_setting = ":clang",
)

platform(
    name = "win32_crt",
    constraint_values = [
        "@platforms//cpu:x86_64",
        "@platforms//os:windows",
    ],
)

platform(
    name = "win32_raw",
    constraint_values = ["//backends:win32_raw"],
    parents = [":win32_crt"],
)

platform(
    name = "ucrt_crt",
    constraint_values = [":ucrt"],
    parents = [":win32_crt"],
)

platform(
    name = "ucrt_raw",
    constraint_values = [":ucrt"],
    parents = [":win32_raw"],
)

platform(
    name = "linux",
    constraint_values = [
        "@platforms//cpu:x86_64",
        "@platforms//os:linux",
    ],
)

platform(
    name = "linux_musl",
    constraint_values = [":musl"],
    parents = [":linux"],
)

platform(
    name = "linux_clang_libcxx",
    constraint_values = [":clang_with_libcxx"],
    parents = [":linux"],
)

platform(
    name = "linux_clang_libstdcxx",
    constraint_values = [":clang_with_libstdcxx"],
    parents = [":linux"],
)

platform(
    name = "linux_arm64",
    constraint_values = [
        "@platforms//cpu:aarch64",
        "@platforms//os:linux",
    ],
)

platform(
    name = "macos",
    constraint_values = [
        "@platforms//cpu:aarch64",
        "@platforms//os:macos",
    ],
)

platform(
    name = "freebsd",
    constraint_values = [
        "@platforms//cpu:x86_64",
        "@platforms//os:freebsd",
    ],
)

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

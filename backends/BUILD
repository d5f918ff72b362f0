load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

# Which call creates threads on Windows. A platform that says nothing gets the
# C runtime's.
constraint_setting(
    name = "windows_runtime",
    default_constraint_value = ":win32_crt",
)

constraint_value(
    name = "win32_crt",
    constraint_setting = ":windows_runtime",
)

constraint_value(
    name = "win32_raw",
    constraint_setting = ":windows_runtime",
)

[
    config_setting(
        name = "is_" + flavour,
        constraint_values = [
            ":" + flavour,
            "@platforms//os:windows",
        ],
    )
    for flavour in [
        "win32_crt",
        "win32_raw",
    ]
]

# Not @rules_cc//cc/compiler, which the oldest rules_cc that weft builds with lacks.
[
    config_setting(
        name = "is_" + compiler,
        flag_values = {"@bazel_tools//tools/cpp:compiler": compiler},
    )
    for compiler in [
        "clang-cl",
        "msvc-cl",
    ]
]

alias(
    name = "takes_msvc_flags",
    actual = select({
        ":is_clang-cl": ":is_clang-cl",
        "//conditions:default": ":is_msvc-cl",
    }),
)

alias(
    name = "selected",
    actual = select(
        {
            ":is_win32_crt": "//backends/win32_crt",
            ":is_win32_raw": "//backends/win32_raw",
            "@platforms//os:freebsd": "//backends/posix",
            "@platforms//os:linux": "//backends/posix",
            "@platforms//os:macos": "//backends/posix",
        },
        no_match_error = "weft has no backend for this OS. It has them for " +
                         "Linux, macOS, FreeBSD and Windows; to use your " +
                         "own, pass --@weft//backends:backend=<label>.",
    ),
)

# The backend that weft links. Point it at your own to port weft.
label_flag(
    name = "backend",
    build_setting_default = ":selected",
)

# The declarations that a backend defines.
cc_library(
    name = "seam",
    hdrs = [
        "backend.h",
        "backend_locale.h",
    ],
    include_prefix = "weft",
    deps = [
        "//backends/seam",
        "@abseil-cpp//absl/status:statusor",
    ],
)

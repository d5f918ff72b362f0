load("@rules_cc//cc:defs.bzl", "cc_library")
load("//backends:library.bzl", "weft_files", "weft_library", "weft_unit_test")

cc_library(
    name = "standard",
    hdrs = ["standard.h"],
    include_prefix = "weft",
    strip_include_prefix = "/core",
    visibility = ["//core:__subpackages__"],
)

# Small tools that know nothing of threads.
weft_library(
    name = "base",
    srcs = weft_files("cc"),
    hdrs = glob(
        ["*.h"],
        exclude = ["standard.h"],
    ),
    visibility = ["//core:__subpackages__"],
    deps = [
        "@abseil-cpp//absl/base:core_headers",
        "@abseil-cpp//absl/debugging:leak_check",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/log:absl_log",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:cord",
        "@abseil-cpp//absl/time",
    ],
)

weft_unit_test(
    name = "base_test",
    deps = [":base"],
)

load("//backends:library.bzl", "weft_files", "weft_library", "weft_unit_test")

# A callable, its arguments and its result, for threads, tasks and groups.
weft_library(
    name = "binding",
    srcs = weft_files("cc"),
    hdrs = weft_files("h"),
    visibility = ["//core:__subpackages__"],
    deps = [
        "//backends:backend",
        "//backends:seam",
        "//core/base",
        "@abseil-cpp//absl/base:config",
        "@abseil-cpp//absl/cleanup",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/log:absl_log",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

weft_unit_test(
    name = "binding_test",
    deps = [":binding"],
)

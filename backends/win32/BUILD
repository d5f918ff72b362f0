load("//backends:library.bzl", "weft_library")

weft_library(
    name = "win32",
    srcs = [
        "cpu_count.cc",
        "current.cc",
        "interrupts.cc",
        "locale.cc",
        "process_fence.cc",
        "settings.cc",
        "thread.cc",
    ],
    hdrs = ["flavour.h"],
    target_compatible_with = ["@platforms//os:windows"],
    visibility = ["//backends:__subpackages__"],
    deps = [
        "//backends:seam",
        "@abseil-cpp//absl/cleanup",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)

load("//backends:library.bzl", "weft_files", "weft_library")

# The current work's stop, and the waits that it ends.
weft_library(
    name = "stop",
    srcs = weft_files("cc"),
    hdrs = weft_files("h") + ["//core:stop.h"],
    visibility = ["//core:__subpackages__"],
    deps = [
        "//core/thread",
        "//core/timer",
        "@abseil-cpp//absl/functional:any_invocable",
        "@abseil-cpp//absl/synchronization",
    ],
)

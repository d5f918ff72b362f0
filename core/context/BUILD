load("//backends:library.bzl", "weft_files", "weft_library", "weft_unit_test")

# Values that follow the work.
weft_library(
    name = "context",
    srcs = weft_files("cc"),
    hdrs = weft_files("h") + ["//core:context.h"],
    visibility = ["//core:__subpackages__"],
    deps = [
        "//core/thread",
        "@abseil-cpp//absl/hash",
    ],
)

weft_unit_test(
    name = "context_test",
    deps = [":context"],
)

load("//backends:library.bzl", "weft_files", "weft_library", "weft_unit_test")

# Fork-join and parallel loops, on a pool's workers.
weft_library(
    name = "parallel",
    srcs = weft_files("cc"),
    hdrs = weft_files("h") + ["//core:parallel.h"],
    visibility = ["//core:__pkg__"],
    deps = ["//core/executor"],
)

weft_unit_test(
    name = "parallel_test",
    deps = [":parallel"],
)

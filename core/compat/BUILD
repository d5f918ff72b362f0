load("//backends:library.bzl", "weft_files", "weft_library")

# std::thread and std::jthread on weft's threads.
weft_library(
    name = "compat",
    srcs = weft_files("cc"),
    hdrs = weft_files("h") + ["//core:compat.h"],
    visibility = ["//core:__pkg__"],
    deps = [
        "//core/thread",
    ],
)

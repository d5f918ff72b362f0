load("//backends:library.bzl", "weft_files", "weft_library")

# Threads that succeed or fail together.
weft_library(
    name = "group",
    srcs = weft_files("cc"),
    hdrs = weft_files("h") + ["//core:thread_group.h"],
    visibility = ["//core:__pkg__"],
    deps = [
        "//core/thread",
    ],
)

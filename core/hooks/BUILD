load("//backends:library.bzl", "weft_files", "weft_library")

# Code that runs at both ends of every thread.
weft_library(
    name = "hooks",
    srcs = weft_files("cc"),
    hdrs = ["//core:thread_hook.h"],
    visibility = ["//core:__pkg__"],
    deps = ["//core/thread"],
)

load("//backends:library.bzl", "weft_files", "weft_library")

# A pool's tasks that succeed or fail together.
weft_library(
    name = "task_group",
    srcs = weft_files("cc"),
    hdrs = weft_files("h") + ["//core:task_group.h"],
    visibility = ["//core:__pkg__"],
    deps = [
        "//core/executor",
        "//core/group",
    ],
)

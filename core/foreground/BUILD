load("//backends:library.bzl", "weft_files", "weft_library")

# Threads that keep the process alive.
weft_library(
    name = "foreground",
    srcs = weft_files("cc"),
    hdrs = ["//core:main_scope.h"],
    visibility = ["//core:__pkg__"],
    deps = ["//core/thread"],
)

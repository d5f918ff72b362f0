load("//backends:library.bzl", "weft_files")

# Futures that depend on something: continuations, promises, timers and
# coroutines. They are compiled as part of //core/executor.

filegroup(
    name = "sources",
    srcs = weft_files("cc"),
    visibility = ["//core/executor:__pkg__"],
)

filegroup(
    name = "headers",
    srcs = weft_files("h"),
    visibility = ["//core/executor:__pkg__"],
)

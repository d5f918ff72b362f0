load("//backends:library.bzl", "weft_files", "weft_library", "weft_unit_test")

# Values that belong to one object and one thread.
weft_library(
    name = "local",
    srcs = weft_files("cc"),
    hdrs = weft_files("h") + ["//core:thread_local.h"],
    visibility = ["//core:__pkg__"],
    deps = ["//core/thread"],
)

weft_unit_test(
    name = "local_test",
    deps = [":local"],
)

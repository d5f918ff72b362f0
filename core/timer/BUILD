load("//backends:library.bzl", "weft_files", "weft_library", "weft_unit_test")

# The one timer implementation: for pools, loops, coroutines and groups.
weft_library(
    name = "timer",
    srcs = weft_files("cc"),
    hdrs = weft_files("h"),
    visibility = ["//core:__subpackages__"],
    deps = ["//core/thread"],
)

weft_unit_test(
    name = "timer_test",
    deps = [":timer"],
)

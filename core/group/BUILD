load("//backends:library.bzl", "weft_files", "weft_library")

# Threads that succeed or fail together, and the core that TaskGroup shares.
weft_library(
    name = "group",
    srcs = weft_files("cc"),
    hdrs = weft_files("h") + [
        "//core:group_options.h",
        "//core:thread_group.h",
    ],
    visibility = ["//core:__subpackages__"],
    deps = [
        "//core/stop",
        "//core/thread",
        "//core/timer",
    ],
)

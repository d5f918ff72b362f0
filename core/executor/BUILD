load("//backends:library.bzl", "weft_files", "weft_library", "weft_unit_test")

# What runs queued work: the pool and the loop.
weft_library(
    name = "executor",
    srcs = weft_files("cc"),
    hdrs = weft_files("h") + [
        "//core:future.h",
        "//core:run_loop.h",
        "//core:synchronization_context.h",
        "//core:thread_pool.h",
    ],
    visibility = ["//core:__pkg__"],
    deps = [
        "//core/context",
        "@abseil-cpp//absl/base:prefetch",
        "@abseil-cpp//absl/functional:any_invocable",
        "@abseil-cpp//absl/synchronization",
    ],
)

weft_unit_test(
    name = "executor_test",
    deps = [":executor"],
)

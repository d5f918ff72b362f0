load("//backends:library.bzl", "weft_files", "weft_library", "weft_unit_test")

# What runs queued work: the pool and the loop. They and their futures refer to
# each other, so they are one library.
weft_library(
    name = "executor",
    srcs = weft_files("cc") + ["//core/future:sources"],
    hdrs = weft_files("h") + [
        "//core:future.h",
        "//core:run_loop.h",
        "//core:synchronization_context.h",
        "//core:thread_pool.h",
        "//core/future:headers",
    ],
    visibility = ["//core:__subpackages__"],
    deps = [
        "//core/context",
        "//core/stop",
        "//core/timer",
        "@abseil-cpp//absl/base:prefetch",
        "@abseil-cpp//absl/functional:any_invocable",
        "@abseil-cpp//absl/synchronization",
    ],
)

weft_unit_test(
    name = "executor_test",
    deps = [":executor"],
)

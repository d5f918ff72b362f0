load("//backends:library.bzl", "weft_library", "weft_unit_test")

package(default_visibility = ["//visibility:public"])

weft_library(
    name = "posix",
    srcs = [
        "idle_stacks.cc",
        "memory_limits.cc",
        "reaper.cc",
        "stack_cache.cc",
        "stack_memory.cc",
        "stack_pages.cc",
        "thread.cc",
    ],
    hdrs = [
        "idle_stacks.h",
        "memory_limits.h",
        "reaper.h",
        "stack.h",
        "stack_cache.h",
        "stack_memory.h",
        "stack_pages.h",
    ],
    deps = [
        ":support",
        "//backends/shared",
        "@abseil-cpp//absl/container:inlined_vector",
        "@abseil-cpp//absl/log:absl_log",
    ],
)

weft_unit_test(
    name = "posix_test",
    deps = [":posix"],
)

# All of the seam but GetTraits, StartThread, AwaitExit and ReleaseThread, for
# backends that create pthreads in a way of their own.
weft_library(
    name = "support",
    srcs = [
        "call_stacks.cc",
        "cgroup.cc",
        "crashes.cc",
        "current.cc",
        "interrupts.cc",
        "locale.cc",
        "process.cc",
        "signals.cc",
    ] + select({
        "@platforms//os:freebsd": [
            "cpu_clock.cc",
            "freebsd.cc",
        ],
        "@platforms//os:macos": ["macos.cc"],
        "//conditions:default": [
            "cpu_clock.cc",
            "linux.cc",
            "membarrier.cc",
        ],
    }),
    hdrs = [
        "cgroup.h",
        "current.h",
        "errors.h",
        "os.h",
        "process.h",
        "signals.h",
    ],
    linkopts = ["-pthread"] + select({
        "@platforms//os:linux": [
            "-ldl",
            "-lrt",
        ],
        "//conditions:default": [],
    }),
    target_compatible_with = select({
        "@platforms//os:windows": ["@platforms//:incompatible"],
        "//conditions:default": [],
    }),
    deps = [
        "//backends:seam",
        "//backends/shared",
        "@abseil-cpp//absl/algorithm:container",
        "@abseil-cpp//absl/cleanup",
        "@abseil-cpp//absl/debugging:leak_check",
        "@abseil-cpp//absl/debugging:symbolize",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)

load("//backends:library.bzl", "weft_library")

package(default_visibility = ["//visibility:public"])

weft_library(
    name = "posix",
    srcs = [
        "reaper.cc",
        "stack.cc",
        "stack_cache.cc",
        "thread.cc",
    ],
    hdrs = [
        "reaper.h",
        "stack.h",
        "stack_cache.h",
    ],
    deps = [
        ":support",
        "//backends/shared",
        "@abseil-cpp//absl/base:no_destructor",
        "@abseil-cpp//absl/container:inlined_vector",
        "@abseil-cpp//absl/log:absl_log",
    ],
)

# All of the seam but GetTraits, StartThread, AwaitExit, ReleaseThread and
# TrimCaches, for backends that create pthreads in a way of their own.
weft_library(
    name = "support",
    srcs = [
        "current.cc",
        "locale.cc",
        "process.cc",
    ] + select({
        "@platforms//os:freebsd": [
            "cpu_clock.cc",
            "freebsd.cc",
        ],
        "@platforms//os:macos": ["macos.cc"],
        "//conditions:default": [
            "cpu_clock.cc",
            "linux.cc",
        ],
    }),
    hdrs = [
        "current.h",
        "os.h",
        "process.h",
    ],
    linkopts = ["-pthread"] + select({
        "@platforms//os:linux": ["-ldl"],
        "//conditions:default": [],
    }),
    target_compatible_with = select({
        "@platforms//os:windows": ["@platforms//:incompatible"],
        "//conditions:default": [],
    }),
    deps = [
        "//backends:seam",
        "@abseil-cpp//absl/base:no_destructor",
        "@abseil-cpp//absl/debugging:leak_check",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)

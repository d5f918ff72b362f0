load("@rules_cc//cc:defs.bzl", "cc_library")

# Public for weft_conformance_suite, which consumers call.
package(default_visibility = ["//visibility:public"])

exports_files([
    "empty_library.cc",
    "every_feature.cc",
    "main.cc",
    "only_a_pool.cc",
    "only_threads.cc",
    "plugin.cc",
    "plugin.lds",
])

cc_library(
    name = "os",
    srcs = ["common.cc"] + select({
        "@platforms//os:windows": ["win32.cc"],
        "//conditions:default": [
            "posix.cc",
            "posix_usage.cc",
        ],
    }),
    hdrs = ["os.h"],
    include_prefix = "weft/test",
    linkstatic = True,
    deps = [
        "@abseil-cpp//absl/base:config",
        "@abseil-cpp//absl/base:core_headers",
        "@abseil-cpp//absl/log:absl_check",
    ],
)

cc_library(
    name = "allocations",
    testonly = True,
    srcs = ["allocations.cc"],
    hdrs = ["allocations.h"],
    include_prefix = "weft/test",
    linkstatic = True,
    deps = [
        ":os",
        "//core:thread",
    ],
    alwayslink = True,
)

cc_library(
    name = "faults",
    testonly = True,
    srcs = ["faults.cc"],
    hdrs = ["faults.h"],
    include_prefix = "weft/test",
    linkstatic = True,
    deps = [
        ":os",
        "//core/thread:with_faults",
    ],
    alwayslink = True,
)

cc_library(
    name = "testing",
    testonly = True,
    hdrs = [
        "pools.h",
        "testing.h",
    ],
    include_prefix = "weft/test",
    deps = [
        ":os",
        "//:weft",
        "@abseil-cpp//absl/log:absl_check",
        "@abseil-cpp//absl/log:log_entry",
        "@abseil-cpp//absl/log:log_sink",
        "@abseil-cpp//absl/log:log_sink_registry",
        "@abseil-cpp//absl/synchronization",
    ],
)

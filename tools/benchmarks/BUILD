load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

# The peers' libraries are the machine's own, so they race only where the
# compiler is too.
config_setting(
    name = "has_peers",
    constraint_values = [
        "//tools/platforms:default_libc",
        "@platforms//cpu:x86_64",
        "@platforms//os:linux",
    ],
)

cc_library(
    name = "headers",
    hdrs = glob(["*.h"]),
    tags = ["manual"],
    deps = [
        "//:weft",
        "//platform_tests/support:os",
        "@abseil-cpp//absl/log:absl_check",
        "@abseil-cpp//absl/strings:str_format",
        "@abseil-cpp//absl/synchronization",
        "@google_benchmark//:benchmark",
    ],
)

# At -O3, since GCC 12 vectorises few loops below that.
cc_library(
    name = "parallel",
    srcs = ["parallel.cc"] + select({
        ":has_peers": glob(["parallel_*.cc"]),
        "//conditions:default": [],
    }),
    copts = ["-O3"] + select({
        ":has_peers": ["-fopenmp"],
        "//conditions:default": [],
    }),
    linkopts = select({
        ":has_peers": ["-fopenmp"],
        "//conditions:default": [],
    }),
    tags = ["manual"],
    deps = [":headers"] + select({
        ":has_peers": [
            "@weft_dev//:taskflow",
            "@weft_dev//:tbb",
        ],
        "//conditions:default": [],
    }),
    alwayslink = True,
)

cc_binary(
    name = "race",
    srcs = ["race.cc"] + select({
        "@platforms//os:windows": ["windows.cc"],
        "//conditions:default": [
            "compose.cc",
            "diagnostics.cc",
            "plain_pool.cc",
            "pools.cc",
            "start.cc",
            "surface.cc",
            "values.cc",
        ],
    }) + select({
        ":has_peers": glob(["peer_*.cc"]),
        "//conditions:default": [],
    }),
    tags = ["manual"],
    deps = [":headers"] + select({
        "@platforms//os:windows": [],
        "//conditions:default": [":parallel"],
    }) + select({
        ":has_peers": [
            "@weft_dev//:asio",
            "@weft_dev//:boost_thread",
            "@weft_dev//:eigen",
            "@weft_dev//:taskflow",
            "@weft_dev//:tbb",
        ],
        "//conditions:default": [],
    }),
)

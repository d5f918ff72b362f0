load("@rules_cc//cc:defs.bzl", "cc_binary")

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

cc_binary(
    name = "race",
    srcs = glob(["*.h"]) + ["race.cc"] + select({
        "@platforms//os:windows": ["windows.cc"],
        "//conditions:default": [
            "compose.cc",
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
    deps = [
        "//:weft",
        "//platform_tests/support:os",
        "@abseil-cpp//absl/log:absl_check",
        "@abseil-cpp//absl/strings:str_format",
        "@abseil-cpp//absl/synchronization",
        "@google_benchmark//:benchmark",
    ] + select({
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

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")
load(":example.bzl", "example")

example(name = "tour")

example(name = "autorelease")

example(name = "desktop")

example(
    name = "word_count",
    deps = ["@abseil-cpp//absl/container:flat_hash_map"],
)

cc_library(
    name = "serve",
    srcs = ["server.cc"],
    hdrs = [
        "loopback.h",
        "server.h",
    ],
    linkopts = select({
        "@platforms//os:windows": ["-lws2_32"],
        "//conditions:default": [],
    }),
    linkstatic = True,
    deps = [
        "//:weft",
        "@abseil-cpp//absl/log:absl_check",
        "@abseil-cpp//absl/strings:str_format",
    ],
)

cc_binary(
    name = "server",
    srcs = ["server_main.cc"],
    deps = [":serve"],
)

cc_test(
    name = "server_test",
    srcs = ["server_test.cc"],
    deps = [
        ":serve",
        "//platform_tests/support:os",
        "@googletest//:gtest_main",
    ],
)

example(
    name = "checksum",
    deps = ["@abseil-cpp//absl/crc:crc32c"],
)

# These two use libraries from the machine, for its own compiler.
NATIVE = [
    "//tools/platforms:default_libc",
    "@platforms//cpu:x86_64",
    "@platforms//os:linux",
]

example(
    name = "asio",
    target_compatible_with = NATIVE,
    deps = ["@weft_dev//:asio"],
)

example(
    name = "opentelemetry",
    target_compatible_with = NATIVE,
    deps = ["@weft_dev//:opentelemetry"],
)

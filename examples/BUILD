load(":example.bzl", "example")

example(name = "tour")

example(name = "autorelease")

example(name = "server")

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

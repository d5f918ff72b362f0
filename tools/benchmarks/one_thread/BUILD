# The smallest programs that start a thread, for ../cost.py to weigh.

load("@rules_cc//cc:defs.bzl", "cc_binary")

cc_binary(
    name = "weft",
    srcs = ["weft.cc"],
    deps = ["//:weft"],
)

cc_binary(
    name = "standard",
    srcs = ["standard.cc"],
)

cc_binary(
    name = "standard_with_abseil",
    srcs = ["standard_with_abseil.cc"],
    deps = [
        "@abseil-cpp//absl/log:absl_log",
        "@abseil-cpp//absl/status:statusor",
    ],
)

load("@rules_cc//cc:defs.bzl", "cc_test")

cc_test(
    name = "main",
    size = "small",
    srcs = ["main.cc"],
    deps = [
        "@abseil-cpp//absl/status:statusor",
        "@weft",
    ],
)

load("@rules_cc//cc:defs.bzl", "cc_binary")

cc_binary(
    name = "tour",
    srcs = ["tour.cc"],
    deps = [
        "//:weft",
        "@abseil-cpp//absl/strings:str_format",
    ],
)

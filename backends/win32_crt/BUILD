load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "win32_crt",
    srcs = ["create.cc"],
    linkstatic = True,
    visibility = ["//visibility:public"],
    deps = [
        "//backends:seam",
        "//backends/win32",
        "@abseil-cpp//absl/status",
    ],
)

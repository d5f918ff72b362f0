load("//backends:library.bzl", "weft_library")

weft_library(
    name = "win32_crt",
    srcs = ["create.cc"],
    visibility = ["//visibility:public"],
    deps = [
        "//backends:seam",
        "//backends/win32",
        "@abseil-cpp//absl/status",
    ],
)

load("@rules_cc//cc:defs.bzl", "cc_library")
load("@weft//platform_tests:suite.bzl", "weft_conformance_suite")

# Chosen with --@weft//backends:backend=//backend.
cc_library(
    name = "backend",
    srcs = ["plain_pthreads.cc"],
    linkstatic = True,
    visibility = ["//visibility:public"],
    deps = [
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/time",
        "@weft//backends:seam",
        "@weft//backends/posix:support",
    ],
)

weft_conformance_suite(
    name = "conformance",
    backend_name = "own",
)

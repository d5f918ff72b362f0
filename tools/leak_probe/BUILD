load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

cc_library(
    name = "main",
    srcs = ["leak_probe.cc"],
    linkstatic = True,
    deps = [
        "//:weft",
        "//platform_tests/support:os",
        "@abseil-cpp//absl/flags:flag",
        "@abseil-cpp//absl/flags:parse",
        "@abseil-cpp//absl/flags:usage",
        "@abseil-cpp//absl/log:absl_check",
        "@abseil-cpp//absl/strings:str_format",
        "@abseil-cpp//absl/synchronization",
    ],
    alwayslink = True,
)

cc_binary(
    name = "leak_probe",
    visibility = ["//visibility:public"],
    deps = [":main"],
)

cc_test(
    name = "leak_probe_test",
    args = ["--threads=200"],
    deps = [":main"],
)

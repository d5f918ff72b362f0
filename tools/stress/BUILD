load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

package(default_testonly = True)

cc_library(
    name = "main",
    srcs = [
        "actor.cc",
        "actor.h",
        "composing.cc",
        "composing.h",
        "ledger.h",
        "scheduling.cc",
        "scheduling.h",
        "stress.cc",
    ],
    linkstatic = True,
    deps = [
        "//:weft",
        "//platform_tests/support:allocations",
        "//platform_tests/support:faults",
        "//platform_tests/support:os",
        "@abseil-cpp//absl/flags:flag",
        "@abseil-cpp//absl/flags:parse",
        "@abseil-cpp//absl/log:absl_check",
        "@abseil-cpp//absl/log:globals",
        "@abseil-cpp//absl/strings:str_format",
        "@abseil-cpp//absl/synchronization",
    ],
    alwayslink = True,
)

cc_binary(
    name = "stress",
    deps = [":main"],
)

cc_test(
    name = "stress_test",
    args = ["--duration=8s"],
    deps = [":main"],
)

load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//:__subpackages__"])

exports_files(["attempt.sh"])

cc_library(
    name = "attempt",
    testonly = True,
    srcs = ["attempt.cc"],
    hdrs = ["attempt.h"],
    deps = ["@googletest//:gtest"],
)

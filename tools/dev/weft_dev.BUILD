load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

# These three are on the host compiler's own search paths.
cc_library(
    name = "asio",
    linkopts = ["-pthread"],
    target_compatible_with = ["@platforms//os:linux"],
)

cc_library(
    name = "boost_thread",
    linkopts = [
        "-lboost_thread",
        "-pthread",
    ],
    target_compatible_with = ["@platforms//os:linux"],
)

cc_library(
    name = "tbb",
    linkopts = ["-ltbb"],
    target_compatible_with = ["@platforms//os:linux"],
)

cc_library(
    name = "eigen",
    hdrs = glob([
        "eigen3/Eigen/**",
        "eigen3/unsupported/Eigen/CXX11/**",
    ]),
    includes = ["eigen3"],
)

cc_library(
    name = "opentelemetry",
    hdrs = glob(["include/opentelemetry/**"]),
    includes = ["include"],
)

cc_library(
    name = "taskflow",
    hdrs = glob(["include/taskflow/**"]),
    includes = ["include"],
)

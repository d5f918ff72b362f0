load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

# These two are on the host compiler's own search paths.
cc_library(
    name = "asio",
    linkopts = ["-pthread"],
    target_compatible_with = ["@platforms//os:linux"],
)

cc_library(
    name = "boost_thread",
    linkopts = [
        "-l:libboost_thread.a",
        "-pthread",
    ],
    target_compatible_with = ["@platforms//os:linux"],
)

cc_library(
    name = "tbb",
    srcs = [
        "lib/libstdc++.so.6",
        "lib/libtbb.so.12",
        "lib/libtbbmalloc.so.2",
    ],
    hdrs = glob([
        "include/oneapi/**",
        "include/tbb/**",
    ]),
    includes = ["include"],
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

load("//backends:library.bzl", "weft_files", "weft_library")

# Each .cc file is the default for one optional facility. A backend depends on
# this library and so comes before it in the link, where its own definitions
# win.
weft_library(
    name = "seam",
    srcs = weft_files("cc"),
    hdrs = weft_files("h"),
    strip_include_prefix = "/backends",
    visibility = ["//backends:__pkg__"],
    deps = [
        "@abseil-cpp//absl/base:core_headers",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)

load("//backends:library.bzl", "weft_files", "weft_library", "weft_unit_test")

# What the backends and the core both need.
weft_library(
    name = "shared",
    srcs = weft_files("cc"),
    hdrs = weft_files("h"),
    strip_include_prefix = "/backends",
    visibility = [
        "//backends:__subpackages__",
        "//core:__subpackages__",
    ],
    deps = [
        "//backends:seam",
        "@abseil-cpp//absl/base:no_destructor",
    ],
)

weft_unit_test(
    name = "shared_test",
    deps = [":shared"],
)

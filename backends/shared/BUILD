load("//backends:library.bzl", "weft_files", "weft_library")

# What the backends and the core both need.
weft_library(
    name = "shared",
    hdrs = weft_files("h"),
    strip_include_prefix = "/backends",
    visibility = [
        "//backends:__subpackages__",
        "//core:__subpackages__",
    ],
)

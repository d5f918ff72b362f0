load("//backends:library.bzl", "weft_files", "weft_library")

# Locales as values in the context.
weft_library(
    name = "culture",
    srcs = weft_files("cc"),
    hdrs = ["//core:culture.h"],
    visibility = ["//core:__pkg__"],
    deps = [
        "//core/context",
        "@abseil-cpp//absl/base:no_destructor",
    ],
)

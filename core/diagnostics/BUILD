load("//backends:library.bzl", "weft_files", "weft_library", "weft_unit_test")

# Dumps, crash reports and hang watches.
weft_library(
    name = "diagnostics",
    srcs = weft_files("cc"),
    hdrs = weft_files("h") + ["//core:diagnostics.h"],
    visibility = ["//core:__pkg__"],
    deps = [
        "//core/executor",
        "@abseil-cpp//absl/functional:any_invocable",
    ],
)

weft_unit_test(
    name = "diagnostics_test",
    deps = [":diagnostics"],
)

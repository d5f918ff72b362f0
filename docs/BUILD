load("@rules_cc//cc:defs.bzl", "cc_test")

genrule(
    name = "examples",
    srcs = glob(["*.md"]) + ["//:README.md"],
    outs = ["examples.cc"],
    cmd = "awk -f $(location examples.awk) $(SRCS) >$@",
    tools = ["examples.awk"],
)

cc_test(
    name = "examples_test",
    srcs = [
        "prelude.h",
        ":examples",
    ],
    # One of them needs a real locale.
    target_compatible_with = select({
        "//tools/platforms:musl": ["@platforms//:incompatible"],
        "//conditions:default": [],
    }),
    deps = [
        "//:weft",
        "@abseil-cpp//absl/log:absl_check",
        "@abseil-cpp//absl/strings:str_format",
    ],
)

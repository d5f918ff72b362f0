load("//tools/misuse:misuse.bzl", "misuse_test")

misuse_test(
    name = "misuse_test",
    srcs = glob(["*.cc"]),
    deps = ["//:weft"],
)

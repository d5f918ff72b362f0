load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

# The runner fills these folders with an #error under the name of each of weft's files.
cc_library(
    name = "own_headers",
    hdrs = glob([
        "backends/**",
        "core/**",
    ]),
)

cc_binary(
    name = "main",
    srcs = [
        "every_header.cc",
        "main.cc",
    ],
    copts = [
        "-Wall",
        "-Wextra",
        "-Wpedantic",
        "-Werror",
        # Abseil's __int128 is not pedantic. weft's headers get no such excuse.
        "-isystemexternal/abseil-cpp~",
    ],
    deps = [
        ":own_headers",
        "@abseil-cpp//absl/status:statusor",
        "@weft",
    ],
)

# For Bazel 7 with --noenable_bzlmod. Otherwise MODULE.bazel is what counts.

workspace(name = "weft")

load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
load("//:deps.bzl", "weft_dependencies")
load("//tools/dev:libraries.bzl", "dev_libraries")

weft_dependencies()

# The rest is for working on weft.

register_toolchains("//tools/toolchains:all")

dev_libraries(name = "weft_dev")

http_archive(
    name = "google_benchmark",
    sha256 = "32131c08ee31eeff2c8968d7e874f3cb648034377dfc32a4c377fa8796d84981",
    strip_prefix = "benchmark-1.9.1",
    url = "https://github.com/google/benchmark/archive/refs/tags/v1.9.1.tar.gz",
)

http_archive(
    name = "googletest",
    sha256 = "78c676fc63881529bf97bf9d45948d905a66833fbfa5318ea2cd7478cb98f399",
    strip_prefix = "googletest-1.16.0",
    url = "https://github.com/google/googletest/releases/download/v1.16.0/googletest-1.16.0.tar.gz",
)

load("@googletest//:fake_fuchsia_sdk.bzl", "fake_fuchsia_sdk")

# GoogleTest's BUILD file names this repository on every platform.
fake_fuchsia_sdk(name = "fuchsia_sdk")

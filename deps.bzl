"""weft's dependencies, for projects that use WORKSPACE rather than MODULE.bazel."""

load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
load("@bazel_tools//tools/build_defs/repo:utils.bzl", "maybe")
load("//tools/toolchains:toolchains.bzl", "toolchain_repositories")

def _release(name, project, version, sha256, has_prefix):
    stem = "{}-{}".format(project.split("/")[1], version)
    maybe(
        http_archive,
        name = name,
        sha256 = sha256,
        strip_prefix = stem if has_prefix else "",
        url = "https://github.com/{}/releases/download/{}/{}.tar.gz".format(project, version, stem),
    )

def weft_dependencies():
    """Declares the repositories that weft needs, except those that are declared already."""
    _release(
        name = "abseil-cpp",
        project = "abseil/abseil-cpp",
        version = "20240722.0",
        sha256 = "f50e5ac311a81382da7fa75b97310e4b9006474f9560ac46f54a9967f07d4ae3",
        has_prefix = True,
    )
    _release(
        name = "bazel_skylib",
        project = "bazelbuild/bazel-skylib",
        version = "1.5.0",
        sha256 = "cd55a062e763b9349921f0f5db8c3933288dc8ba4f76dd9416aac68acee3cb94",
        has_prefix = False,
    )
    _release(
        name = "platforms",
        project = "bazelbuild/platforms",
        version = "0.0.10",
        sha256 = "218efe8ee736d26a3572663b374a253c012b716d8af0c07e842e82f238a0a7ee",
        has_prefix = False,
    )
    _release(
        name = "rules_cc",
        project = "bazelbuild/rules_cc",
        version = "0.0.9",
        sha256 = "2037875b9a4456dce4a79d112a8ae885bbc4aad968e6587dca6e64f3a0900cdf",
        has_prefix = True,
    )

    # These look for a compiler only if @weft//tools/toolchains is registered and selected.
    toolchain_repositories()

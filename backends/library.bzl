"""How weft's own libraries and their unit tests are declared."""

load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

def weft_library(name, **kwargs):
    """A library whose headers are included as "weft/...".

    core/thread/spin.h is "weft/thread/spin.h", and backends/posix/os.h is
    "weft/backends/posix/os.h".

    It is linked statically, so nothing needs exporting on Windows. It asks for
    C++20 itself, so that a user who forgets the flag gets our one error in their
    own file, and not hundreds in ours.

    Args:
      name: The target's name.
      **kwargs: As for cc_library.
    """
    is_core = native.package_name().startswith("core")

    # A prefix adds a flag to each dependent's command. Without one, the two
    # Windows flavours can share their object files.
    if "hdrs" in kwargs:
        kwargs.setdefault("strip_include_prefix", "/core" if is_core else "/")
        kwargs["include_prefix"] = "weft"
    if is_core:
        kwargs["deps"] = kwargs.get("deps", []) + [Label("//core/base:standard")]

    # Without std::stop_token too, each source then gives that error and no other.
    check = ["-Wfatal-errors", "-include", "weft/base/standard.h"] if is_core else []
    cc_library(
        name = name,
        copts = select({
            Label("//backends:takes_msvc_flags"): ["/std:c++20"],
            "//conditions:default": ["-std=c++20"] + check,
        }),
        linkstatic = True,
        **kwargs
    )

def weft_unit_test(name, deps, **kwargs):
    """One program with the tests of every *_test.cc in the caller's folder.

    Args:
      name: The target's name.
      deps: What it tests. GoogleTest is added.
      **kwargs: As for cc_test.
    """
    cc_test(
        name = name,
        size = "small",
        srcs = native.glob(["*_test.cc"]),
        deps = deps + ["@googletest//:gtest_main"],
        **kwargs
    )

def weft_files(extension):
    """Returns the files of the caller's folder with that extension, tests aside."""
    return native.glob(["*." + extension], exclude = ["*_test.cc"])

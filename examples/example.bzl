"""An example is a program, and also a test that it exits with 0."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

def example(name, deps = [], **kwargs):
    """Declares <name> and <name>_test, from <name>.cc.

    Args:
      name: The program's name.
      deps: What it needs besides weft.
      **kwargs: As for cc_library.
    """
    cc_library(
        name = name + "_main",
        srcs = [name + ".cc"],
        linkstatic = True,
        deps = deps + [
            "//:weft",
            "@abseil-cpp//absl/log:absl_check",
            "@abseil-cpp//absl/strings:str_format",
        ],
        alwayslink = True,
        **kwargs
    )
    cc_binary(name = name, deps = [name + "_main"])
    cc_test(name = name + "_test", deps = [name + "_main"])

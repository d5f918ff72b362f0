"""How weft's own libraries are declared."""

load("@rules_cc//cc:defs.bzl", "cc_library")

def weft_library(name, include_prefix = "weft", **kwargs):
    """A library whose headers are included as "weft/...".

    It is linked statically, so nothing needs exporting on Windows. It asks for
    C++20 itself, so that a user who forgets the flag gets our one error in their
    own file, and not hundreds in ours.

    Args:
      name: The target's name.
      include_prefix: The folder that its headers appear in.
      **kwargs: As for cc_library.
    """
    cc_library(
        name = name,
        copts = select({
            Label("//backends:takes_msvc_flags"): ["/std:c++20"],
            "//conditions:default": ["-std=c++20"],
        }),
        # A prefix adds a flag to each dependent's command, so the two Windows
        # flavours could share no object file.
        include_prefix = include_prefix if "hdrs" in kwargs else None,
        linkstatic = True,
        **kwargs
    )

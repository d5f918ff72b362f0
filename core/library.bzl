"""How the core's libraries are declared."""

load("@rules_cc//cc:defs.bzl", "cc_library")

def weft_library(name, **kwargs):
    """A library whose headers are included as "weft/...".

    It is always linked statically, so that reaching the current thread's state
    is a direct call and nothing needs exporting on Windows.

    Args:
      name: The target's name.
      **kwargs: As for cc_library.
    """
    cc_library(name = name, include_prefix = "weft", linkstatic = True, **kwargs)

load("@rules_cc//cc:defs.bzl", "cc_library")

# All of weft. A program links only the parts that it uses.
cc_library(
    name = "weft",
    visibility = ["//visibility:public"],
    deps = [
        "//core:compat",
        "//core:context",
        "//core:culture",
        "//core:diagnostics",
        "//core:main_scope",
        "//core:parallel",
        "//core:stop",
        "//core:synchronization_context",
        "//core:task_group",
        "//core:thread",
        "//core:thread_group",
        "//core:thread_hook",
        "//core:thread_local",
        "//core:thread_pool",
    ],
)

exports_files(["README.md"])

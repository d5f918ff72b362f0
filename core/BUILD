# The public headers. The code behind each is in one of the folders below.

exports_files(
    glob(["*.h"]),
    visibility = [":__subpackages__"],
)

[
    alias(
        name = name,
        actual = "//core/" + folder,
        visibility = ["//visibility:public"],
    )
    for name, folder in {
        "compat": "compat",
        "context": "context",
        "culture": "culture",
        "main_scope": "foreground",
        "synchronization_context": "executor",
        "thread": "thread",
        "thread_group": "group",
        "thread_hook": "hooks",
        "thread_local": "local",
        "thread_pool": "executor",
    }.items()
]

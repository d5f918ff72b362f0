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
        "diagnostics": "diagnostics",
        "future": "executor",
        "main_scope": "foreground",
        "parallel": "parallel",
        "run_loop": "executor",
        "stop": "stop",
        "synchronization_context": "executor",
        "task_group": "task_group",
        "thread": "thread",
        "thread_group": "group",
        "thread_hook": "hooks",
        "thread_local": "local",
        "thread_pool": "executor",
    }.items()
]

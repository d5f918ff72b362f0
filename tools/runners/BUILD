# Scripts for --run_under, which run a program as another platform would.

load(":script.bzl", "script")

package(default_visibility = ["//visibility:public"])

script(
    name = "wine",
    src = "wine.sh",
)

script(
    name = "ms_wine",
    src = "wine.sh",
)

script(
    name = "qemu",
    src = "qemu.sh",
)

script(
    name = "systemd",
    src = "systemd.py",
)

# Scripts for --run_under, which run another platform's programs on Linux.

load(":script.bzl", "script")

package(default_visibility = ["//visibility:public"])

script(
    name = "wine",
    src = "wine.sh",
)

script(
    name = "qemu",
    src = "qemu.sh",
)

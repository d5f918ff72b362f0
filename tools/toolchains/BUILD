# Toolchains for cross-compiling from Linux. A consumer opts in with
# register_toolchains("@weft//tools/toolchains:all"), or names the ones it wants.

load(":toolchains.bzl", "declare_toolchains")

package(default_visibility = ["//visibility:public"])

declare_toolchains(name = "toolchains")

"""The module extension that declares a repository for each toolchain."""

load(":toolchains.bzl", "toolchain_repositories")

toolchains = module_extension(implementation = lambda _: toolchain_repositories())

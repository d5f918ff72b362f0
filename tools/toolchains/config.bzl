"""Tells Bazel how to call a compiler that takes GCC's flags."""

load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load(
    "@rules_cc//cc:cc_toolchain_config_lib.bzl",
    "artifact_name_pattern",
    "feature",
    "flag_group",
    "flag_set",
    "tool_path",
)
load("@rules_cc//cc:defs.bzl", "CcToolchainConfigInfo", "cc_common", "cc_toolchain")

_COMPILE_CXX = [ACTION_NAMES.cpp_compile, ACTION_NAMES.linkstamp_compile]
_COMPILE = _COMPILE_CXX + [
    ACTION_NAMES.assemble,
    ACTION_NAMES.c_compile,
    ACTION_NAMES.preprocess_assemble,
]
_LINK = [
    ACTION_NAMES.cpp_link_dynamic_library,
    ACTION_NAMES.cpp_link_executable,
    ACTION_NAMES.cpp_link_nodeps_dynamic_library,
]

# Where an OS names its files differently from Linux: kind, prefix and extension.
_FILE_NAMES = {
    # zig takes a plain .lo for an object, and its Mach-O linker then crashes on the archive.
    "macos": [("dynamic_library", "lib", ".dylib"), ("alwayslink_static_library", "lib", ".lo.lib")],
    "windows": [("executable", "", ".exe"), ("dynamic_library", "", ".dll")],
}

# Bazel wants a path for each of these, though building and linking run none of them.
_UNUSED_TOOLS = ["cpp", "ld", "nm", "objdump", "strip"]

def _flags(name, actions, flags, enabled = True):
    flag_sets = [flag_set(actions = actions, flag_groups = [flag_group(flags)])] if flags else []
    return feature(name = name, enabled = enabled, flag_sets = flag_sets)

def _config_impl(ctx):
    external_include_paths = feature(
        name = "external_include_paths",
        flag_sets = [flag_set(actions = _COMPILE, flag_groups = [flag_group(
            flags = ["-isystem", "%{external_include_paths}"],
            iterate_over = "external_include_paths",
            expand_if_available = "external_include_paths",
        )])],
    )
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        toolchain_identifier = ctx.label.workspace_name,
        compiler = ctx.attr.compiler,
        target_cpu = "unknown",
        target_libc = "unknown",
        target_system_name = ctx.attr.os,
        cxx_builtin_include_directories = ctx.attr.include_directories,
        tool_paths = [tool_path("gcc", "cc"), tool_path("ar", "ar")] +
                     [tool_path(name, "/bin/false") for name in _UNUSED_TOOLS],
        artifact_name_patterns = [
            artifact_name_pattern(*pattern)
            for pattern in _FILE_NAMES.get(ctx.attr.os, [])
        ],
        features = [
            _flags("target_compile_flags", _COMPILE, ctx.attr.compile_flags),
            _flags("opt", _COMPILE, ["-O2", "-DNDEBUG"], enabled = False),
            _flags("dbg", _COMPILE, ["-g"], enabled = False),
            _flags("target_cxx_flags", _COMPILE_CXX, ctx.attr.cxx_flags),
            _flags("target_link_flags", _LINK, ctx.attr.link_flags),
            external_include_paths,
        ],
    )

_config = rule(
    implementation = _config_impl,
    attrs = {
        "compile_flags": attr.string_list(),
        "compiler": attr.string(),
        "cxx_flags": attr.string_list(),
        "include_directories": attr.string_list(),
        "link_flags": attr.string_list(),
        "os": attr.string(),
    },
    provides = [CcToolchainConfigInfo],
)

def gcc_like_toolchain(name, **settings):
    """Declares a cc_toolchain that runs the scripts `cc` and `ar` of the calling package.

    Args:
      name: The cc_toolchain's name.
      **settings: Flags and directories, as toolchain_repository found them.
    """
    _config(name = name + "_config", **settings)
    native.filegroup(name = name + "_files", srcs = ["ar", "cc"])
    cc_toolchain(
        name = name,
        all_files = name + "_files",
        ar_files = name + "_files",
        as_files = name + "_files",
        compiler_files = name + "_files",
        dwp_files = name + "_files",
        linker_files = name + "_files",
        objcopy_files = name + "_files",
        strip_files = name + "_files",
        toolchain_config = name + "_config",
        visibility = ["//visibility:public"],
    )

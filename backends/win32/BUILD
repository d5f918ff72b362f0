load("//backends:library.bzl", "weft_library")

weft_library(
    name = "win32",
    srcs = [
        "call_stacks.cc",
        "cpu_count.cc",
        "crashes.cc",
        "current.cc",
        "interrupts.cc",
        "locale.cc",
        "process_fence.cc",
        "settings.cc",
        "thread.cc",
        "unwind.cc",
    ],
    hdrs = [
        "flavour.h",
        "unwind.h",
    ],
    linkopts = select({
        "//backends:takes_msvc_flags": ["dbghelp.lib"],
        "//conditions:default": ["-ldbghelp"],
    }),
    target_compatible_with = ["@platforms//os:windows"],
    visibility = ["//backends:__subpackages__"],
    deps = [
        "//backends:seam",
        "@abseil-cpp//absl/cleanup",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
        "@abseil-cpp//absl/time",
    ],
)

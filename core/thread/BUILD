load("@rules_cc//cc:defs.bzl", "cc_library")
load("//backends:library.bzl", "weft_files", "weft_library", "weft_unit_test")

# One thread: its identity, settings and lifecycle, and the list of all threads.
# Every feature builds on it, and it names none of them.
weft_library(
    name = "thread",
    srcs = weft_files("cc"),
    hdrs = weft_files("h") + [
        "//core:options.h",
        "//core:registration.h",
        "//core:thread.h",
        "//core:thread_ref.h",
    ],
    visibility = ["//core:__subpackages__"],
    deps = [
        "//backends:backend",
        "//backends:seam",
        "//backends/shared",
        "//core/base",
        "//core/binding",
        "@abseil-cpp//absl/base:core_headers",
        "@abseil-cpp//absl/cleanup",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/log:absl_check",
        "@abseil-cpp//absl/log:absl_log",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)

# The sources that make seam calls which can fail, with each sent through the
# test suite's fault injector. Linked first, they take the place of :thread's.
cc_library(
    name = "with_faults",
    testonly = True,
    srcs = [
        "os_thread.cc",
        "settings.cc",
    ],
    linkstatic = True,
    local_defines = ["%s=%sOrFail" % (call, call) for call in [
        "AdoptThread",
        "ApplyAffinity",
        "ApplyName",
        "ApplyPriority",
        "ReadAffinity",
        "ReadPriority",
        "StartThread",
    ]],
    visibility = ["//platform_tests/support:__pkg__"],
    deps = [":thread"],
    alwayslink = True,
)

weft_unit_test(
    name = "thread_test",
    deps = [":thread"],
)

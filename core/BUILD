load("@rules_cc//cc:defs.bzl", "cc_library")
load("//backends:library.bzl", "weft_library")

package(default_visibility = ["//visibility:public"])

# Threads alone. Every other target here builds on it, and it on none of them.
weft_library(
    name = "thread",
    srcs = [
        "internal/exceptions.cc",
        "internal/outcome.cc",
        "internal/registry.cc",
        "internal/settings.cc",
        "internal/spin.cc",
        "internal/thread_life.cc",
        "internal/thread_state.cc",
        "internal/utf8.cc",
        "thread.cc",
        "thread_ref.cc",
    ],
    hdrs = [
        "internal/annotate.h",
        "internal/attachment.h",
        "internal/binding.h",
        "internal/countdown.h",
        "internal/exceptions.h",
        "internal/foreground_ticket.h",
        "internal/fork_safe.h",
        "internal/fork_witness.h",
        "internal/launch.h",
        "internal/outcome.h",
        "internal/registry.h",
        "internal/roster.h",
        "internal/settings.h",
        "internal/spawner.h",
        "internal/spin.h",
        "internal/standard.h",
        "internal/thread_state.h",
        "internal/utf8.h",
        "options.h",
        "registration.h",
        "thread.h",
        "thread_ref.h",
    ],
    deps = [
        "//backends:backend",
        "//backends:list",
        "//backends:seam",
        "@abseil-cpp//absl/base:config",
        "@abseil-cpp//absl/base:core_headers",
        "@abseil-cpp//absl/base:no_destructor",
        "@abseil-cpp//absl/cleanup",
        "@abseil-cpp//absl/debugging:leak_check",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/log:absl_log",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:cord",
        "@abseil-cpp//absl/time",
    ],
)

# The sources that make seam calls which can fail, with each sent through the
# test suite's fault injector. Linked first, they take the place of :thread's.
cc_library(
    name = "thread_with_faults",
    testonly = True,
    srcs = [
        "internal/settings.cc",
        "internal/thread_life.cc",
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
    deps = [":thread"],
    alwayslink = True,
)

weft_library(
    name = "thread_local",
    srcs = ["internal/local_key.cc"],
    hdrs = [
        "internal/local_key.h",
        "thread_local.h",
    ],
    deps = [":thread"],
)

weft_library(
    name = "thread_hook",
    srcs = ["thread_hook.cc"],
    hdrs = ["thread_hook.h"],
    deps = [":thread"],
)

weft_library(
    name = "main_scope",
    srcs = ["main_scope.cc"],
    hdrs = ["main_scope.h"],
    deps = [":thread"],
)

weft_library(
    name = "thread_group",
    srcs = ["thread_group.cc"],
    hdrs = [
        "internal/group_member.h",
        "thread_group.h",
    ],
    deps = [
        ":thread",
        "@abseil-cpp//absl/synchronization",
    ],
)

weft_library(
    name = "compat",
    srcs = ["compat.cc"],
    hdrs = [
        "compat.h",
        "internal/compat_state.h",
    ],
    deps = [
        ":thread",
        "@abseil-cpp//absl/synchronization",
    ],
)

weft_library(
    name = "context",
    srcs = [
        "internal/context_map.cc",
        "internal/thread_context.cc",
    ],
    hdrs = [
        "context.h",
        "internal/context_map.h",
        "internal/thread_context.h",
    ],
    deps = [":thread"],
)

weft_library(
    name = "culture",
    srcs = ["culture.cc"],
    hdrs = ["culture.h"],
    deps = [":context"],
)

# What the pool's and the loop's queues share.
weft_library(
    name = "queueing",
    srcs = ["internal/block_cache.cc"],
    hdrs = [
        "internal/block_cache.h",
        "internal/queue_lock.h",
    ],
    visibility = ["//visibility:private"],
    deps = [
        ":thread",
        "@abseil-cpp//absl/base:prefetch",
        "@abseil-cpp//absl/synchronization",
    ],
)

weft_library(
    name = "synchronization_context",
    srcs = [
        "run_loop.cc",
        "synchronization_context.cc",
    ],
    hdrs = ["synchronization_context.h"],
    deps = [
        ":context",
        ":queueing",
        "@abseil-cpp//absl/functional:any_invocable",
        "@abseil-cpp//absl/synchronization",
    ],
)

weft_library(
    name = "thread_pool",
    srcs = ["thread_pool.cc"] + glob(["pool/*.cc"]),
    hdrs = [
        "future.h",
        "thread_pool.h",
    ] + glob(["pool/*.h"]),
    deps = [
        ":context",
        ":queueing",
        "@abseil-cpp//absl/base:prefetch",
        "@abseil-cpp//absl/synchronization",
    ],
)

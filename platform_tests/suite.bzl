"""The conformance suite, for weft's backends and for yours."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

_ALLOCATIONS = Label("//platform_tests/support:allocations")
_EXPORTS = Label("//platform_tests/support:plugin.lds")
_FAULTS = Label("//platform_tests/support:faults")
_INCOMPATIBLE = Label("@platforms//:incompatible")
_LINUX = Label("@platforms//os:linux")
_MUSL = Label("//tools/platforms:musl")
_WINDOWS = Label("@platforms//os:windows")

def _except_on(constraint):
    return select({constraint: [_INCOMPATIBLE], "//conditions:default": []})

def _source(name):
    return Label("//platform_tests/support:%s.cc" % name)

def weft_conformance_suite(name, backend_name):
    """Declares a test for each area, named <area>_test, and a suite of them all.

    They run on the backend that --@weft//backends:backend selects. The caller
    must have @googletest.

    Args:
      name: The suite's name.
      backend_name: What weft::BackendName() must say: a string or, where that
        depends on the platform, a dict from conditions to strings.
    """
    cc_library(
        name = name + "_main",
        testonly = True,
        srcs = [_source("main")],
        linkstatic = True,
        deps = [Label("//platform_tests/support:testing"), "@googletest//:gtest"],
    )
    for program in ["every_feature", "only_a_pool", "only_threads"]:
        cc_binary(
            name = program,
            srcs = [_source(program)],
            target_compatible_with = [_LINUX],
            deps = [Label("//:weft")],
        )
    cc_binary(
        name = "plugin",
        srcs = [_source("plugin")],
        additional_linker_inputs = [_EXPORTS],
        linkopts = select({
            _LINUX: ["-Wl,--version-script=$(location %s)" % _EXPORTS],
            "//conditions:default": [],
        }),
        linkshared = True,
        target_compatible_with = _except_on(_MUSL),
        deps = [Label("//:weft")],
    )

    cc_binary(
        name = "empty_library",
        srcs = [_source("empty_library")],
        linkshared = True,
        target_compatible_with = _except_on(_MUSL),
    )

    cc_binary(
        name = "open_plugin",
        srcs = [_source("plugin")],
        linkshared = True,
        target_compatible_with = _except_on(_MUSL) + [_LINUX],
        deps = [Label("//:weft")],
    )

    names = backend_name if type(backend_name) == "dict" else {"//conditions:default": backend_name}
    expectation = {when: ['WEFT_TEST_BACKEND=\\"%s\\"' % it] for when, it in names.items()}
    areas = {
        "backend": dict(local_defines = select(expectation)),
        "binding": dict(deps = [_ALLOCATIONS]),
        "clock": dict(target_compatible_with = [_LINUX]),
        "combinable": {},
        "compat": {},
        "context": dict(deps = [_ALLOCATIONS]),
        "coroutine": dict(deps = [_ALLOCATIONS]),
        "crash": dict(deps = [Label("@abseil-cpp//absl/debugging:failure_signal_handler")]),
        "culture": {},
        "deadlock": {},
        "dump": dict(data = select({_MUSL: [], "//conditions:default": [":empty_library"]}), deps = [_ALLOCATIONS]),
        "faults": dict(deps = [_FAULTS, _ALLOCATIONS]),
        "future": dict(deps = [_ALLOCATIONS]),
        "group": dict(deps = [_ALLOCATIONS]),
        "hooks": {},
        "large_tls": {},
        "lifetime": dict(deps = [_ALLOCATIONS]),
        "linux": dict(data = [":every_feature", ":only_a_pool", ":only_threads"], target_compatible_with = [_LINUX]),
        "main_scope": dict(deps = [_ALLOCATIONS]),
        "options": {},
        "parallel": dict(deps = [_ALLOCATIONS]),
        "pool": dict(deps = [_ALLOCATIONS]),
        "pool_reset": {},
        "posix": dict(target_compatible_with = _except_on(_WINDOWS)),
        "run_loop": {},
        "sandbox": dict(target_compatible_with = [_LINUX]),
        "scheduler": dict(deps = [_ALLOCATIONS]),
        "sharing": dict(data = [":open_plugin"], linkopts = ["-rdynamic"]),
        "stop": {},
        "task_group": dict(deps = [_ALLOCATIONS]),
        "thread_local": dict(deps = [_ALLOCATIONS]),
        "thread_ref": {},
        "timer": dict(deps = [_ALLOCATIONS]),
        "unloading": dict(data = [":plugin"]),
        "windows": dict(data = [":empty_library", ":plugin"], target_compatible_with = [_WINDOWS]),
    }
    if "posix" in names.values():
        areas["stack_cache"] = dict(target_compatible_with = [_LINUX])
    for area, attributes in areas.items():
        cc_test(
            name = area + "_test",
            srcs = [Label("//platform_tests:%s_test.cc" % area)],
            linkstatic = True,
            # In a sandbox's user namespace, root is neither privileged nor able
            # to become someone else.
            tags = ["no-sandbox"],
            deps = attributes.pop("deps", []) + [name + "_main"],
            **attributes
        )
    native.test_suite(name = name, tests = [area + "_test" for area in areas])

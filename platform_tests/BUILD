load(":suite.bzl", "weft_conformance_suite")

exports_files(glob(["*_test.cc"]) + ["expected_skips.txt"])

weft_conformance_suite(
    name = "conformance",
    backend_name = {
        "//backends:is_win32_crt": "win32-crt",
        "//backends:is_win32_raw": "win32-raw",
        "//conditions:default": "posix",
    },
)

"""Measures what a program with one thread pays, in time to compile and in size."""

import json
import pathlib
import statistics
import subprocess
import time

PACKAGE = "tools/benchmarks/one_thread"
PROGRAMS = {
    "weft": "`weft::Spawn`",
    "standard_with_abseil": "`std::thread`, with Abseil's `StatusOr` and logging",
    "standard": "`std::thread` alone",
}


def table(root: pathlib.Path) -> str:
    def bazel(command: str, *arguments: str) -> str:
        return subprocess.check_output(["tools/bazelw", command, "--config=posix", *arguments],
                                       cwd=root, text=True).strip()

    bazel("build", *(f"//{PACKAGE}:{name}.stripped" for name in PROGRAMS))
    execution_root, binaries = bazel("info", "execution_root"), bazel("info", "bazel-bin")
    lines = ["", "| Program | To compile | Stripped size |", "|---|--:|--:|"]
    for name, description in PROGRAMS.items():
        actions = bazel("aquery", "--output=jsonproto", f"mnemonic(CppCompile, //{PACKAGE}:{name})")
        words = json.loads(actions)["actions"][0]["arguments"]
        for flag in ("-o", "-MF"):
            words[words.index(flag) + 1] = "/dev/null"
        seconds = []
        for _ in range(5):
            start = time.perf_counter()
            subprocess.run(words, cwd=execution_root, check=True)
            seconds.append(time.perf_counter() - start)
        size = pathlib.Path(binaries, PACKAGE, f"{name}.stripped").stat().st_size
        lines.append(f"| {description} | {statistics.median(seconds):.2f} s | {size >> 10} KiB |")
    return "\n".join(lines) + "\n"

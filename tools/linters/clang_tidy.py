"""Runs clang-tidy on the given C++ files, with the flags that Bazel compiles them with.

Run from the root of the checkout. A file that only Windows builds is read as for Windows, and
one that tests _WIN32 is read both ways.
"""

import concurrent.futures
import dataclasses
import json
import os
import pathlib
import re
import subprocess
import sys
import tempfile

FLAGS = ["-std=c++20", "-DWEFT_CONTROL"]
# Nearly every file includes these, and reading them would take most of the time.
COMMON_HEADERS = ["algorithm", "chrono", "condition_variable", "functional", "mutex", "stop_token",
                  "thread", "absl/log/absl_log.h", "absl/status/statusor.h", "absl/time/time.h"]
FLAGS_WITH_A_PATH = {"-iquote", "-isystem"}
# The benchmark is tagged manual, so a wildcard leaves it out.
TARGETS = ["//...", "//tools/benchmarks:race"]
# These need their systems' headers. Their own configurations compile them with -Werror.
LEFT_OUT = {"backends/posix/freebsd.cc", "backends/posix/macos.cc",
            # Clang cannot compile Boost 1.74's futures.
            "tools/benchmarks/peer_boost_compose.cc"}


@dataclasses.dataclass
class Platform:
    """The preprocessor flags of one configuration."""

    shared_flags: list[str]
    defines_by_file: dict[str, list[str]]


def bazel(*arguments: str) -> str:
    return subprocess.check_output(["tools/bazelw", *arguments], text=True)


def read_platform(config: str, flags: list[str]) -> Platform:
    """Pools all include paths, so that files which Bazel does not compile can be read too."""
    # This makes the links through which `weft/thread.h` is found, and compiles nothing.
    bazel("build", f"--config={config}", "--output_groups=compilation_prerequisites_INTERNAL_",
          *TARGETS)
    actions = json.loads(bazel("aquery", f"--config={config}", "--output=jsonproto",
                               f"mnemonic(CppCompile, {' + '.join(TARGETS)})"))["actions"]
    execution_root = bazel("info", "execution_root").strip()
    # Bazel replaces the execution root's links to external repositories on every build.
    output_base = pathlib.Path(execution_root).parents[1]

    def resolve(path: str) -> str:
        if path.startswith("bazel-out/"):
            return f"{execution_root}/{path}"
        return f"{output_base}/{path}" if path.startswith("external/") else path

    includes: dict[str, None] = {}
    defines_by_file = {}
    for action in actions:
        words = action["arguments"]
        for word, following in zip(words, words[1:]):
            if word in FLAGS_WITH_A_PATH:
                includes[word + resolve(following)] = None
            elif word.startswith("-I"):
                includes["-I" + resolve(word[2:])] = None
        defines_by_file[words[words.index("-c") + 1]] = [
            word for word in words if word.startswith("-D") and not word.startswith("-D_")]
    # A folder that is on both paths would count as ours.
    paths = [flag for flag in includes
             if not (flag.startswith("-iquote") and "-isystem" + flag[len("-iquote"):] in includes)]
    return Platform([*flags, *paths], defines_by_file)


def precompile(platform: Platform, output: pathlib.Path) -> None:
    source = output.with_suffix(".h")
    source.write_text("".join(f'#include "{header}"\n' for header in COMMON_HEADERS))
    subprocess.run(["clang-22", "-x", "c++-header", "-fpch-instantiate-templates", *FLAGS,
                    *platform.shared_flags, source, "-o", output], check=True)
    platform.shared_flags += ["-include-pch", str(output)]


def tidy(file: str, platform: Platform) -> list[str]:
    """Returns the findings, each with the lines that explain it."""
    command = ["clang-tidy-22", "--quiet", file, "--", *FLAGS,
               *platform.shared_flags, *platform.defines_by_file.get(file, [])]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        return []
    text = result.stdout or f"{file}: clang-tidy failed\n{result.stderr}"
    # Name a header by its place in the checkout, not by Bazel's link to it.
    text = re.sub(r"(?m)^/[^:\n]+", lambda path: os.path.relpath(os.path.realpath(path[0])), text)
    return [finding for finding in re.split(r"(?m)^(?=\S+: error: )", text) if finding]


def main(files: list[str], scratch: pathlib.Path) -> int:
    if not files:
        sys.exit("no files to check")
    windows = read_platform("win32-crt", ["--target=x86_64-w64-mingw32"])
    posix = read_platform("posix", [])
    precompile(posix, scratch / "common.pch")

    jobs = []
    for file in sorted(set(files) - LEFT_OUT):
        for_windows = file in windows.defines_by_file
        for_posix = file in posix.defines_by_file or not for_windows
        if for_posix:
            jobs.append((file, posix))
        if for_windows and (not for_posix or "_WIN32" in pathlib.Path(file).read_text()):
            jobs.append((file, windows))
    with concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        # A finding in a header comes up once for each file that includes it.
        findings = set().union(*pool.map(lambda job: tidy(*job), jobs))
    print(*sorted(findings), sep="", end="")
    return 1 if findings else 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(sys.argv[1:], pathlib.Path(folder)))

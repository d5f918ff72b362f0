"""Runs the conformance suite in each configuration and prints a table."""

import argparse
import pathlib
import subprocess
import sys
import tempfile
import time

import host
import report
import results

ROOT = pathlib.Path(__file__).resolve().parents[2]
BAZELW = ROOT / "tools/bazelw"
SUITE = "//platform_tests/..."

# Each --config of .bazelrc, and how its tests run.
CONFIGS = {
    "posix": "native",
    "win32-crt": "Wine",
    "win32-raw": "Wine",
    "ucrt-crt": "Wine",
    "ucrt-raw": "Wine",
    "ms-crt": "Wine",
    "ms-raw": "Wine",
    "systemd": "native",
    "musl": "native",
    "arm64": "qemu",
    "clang": "native",
    "asan": "native",
    "tsan": "native",
    "no-exceptions": "native",
    "macos": results.NOT_RUN,
    "freebsd": results.NOT_RUN,
}
DEFAULT_CONFIGS = ["posix", "win32-crt", "win32-raw"]


def list_areas() -> list[str]:
    """Returns every test's label, whatever platforms it is compatible with."""
    query = subprocess.run([BAZELW, "query", f"tests({SUITE})"],
                           cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False)
    if query.returncode != 0:
        sys.exit("conformance: could not list the tests")
    return sorted(query.stdout.split())


def run_config(config: str, labels: list[str], flags: list[str]) -> results.Column:
    how = CONFIGS[config]
    # The kernel and the emulators are no part of Bazel's cache key, so tests always run.
    command = ["build"] if how == results.NOT_RUN else [
        "test", "--nocache_test_results", "--test_summary=none"]
    print(f"conformance: {config}", file=sys.stderr, flush=True)
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        events = pathlib.Path(folder, "events.json")
        events.touch()
        exit_code = subprocess.call(
            [BAZELW, *command, f"--config={config}", "--keep_going",
             f"--build_event_json_file={events}", *flags, SUITE],
            cwd=ROOT, stdout=sys.stderr)
        areas = results.read_areas(events, labels, link_only=how == results.NOT_RUN)
    return results.Column(config, how, areas, exit_code, time.monotonic() - start)


def fit_to_host(configs: list[str], flags: list[str], are_named: bool) -> list[str]:
    """Returns the configurations that can run, adds to `flags`, and says what is left out."""
    for config in configs:
        if why := host.obstacle(config):
            if are_named:
                sys.exit(f"conformance: cannot run {config}: {why}")
            print(f"Left out {config}: {why}.")
    if missing := host.missing_locales():
        print(f"Left out the tests of real cultures, for want of the locales {', '.join(missing)}.")
        flags.append("--test_filter=-RealCulture.*")
    return [config for config in configs if not host.obstacle(config)]


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="tools/conformance", description=__doc__, allow_abbrev=False,
        epilog="Any other --flag=value goes to Bazel.")
    parser.add_argument("configs", nargs="*", metavar="config",
                        help=f"{', '.join(CONFIGS)} (default: the first three)")
    parser.add_argument("--all", action="store_true", help="every configuration")
    options, flags = parser.parse_known_intermixed_args()
    for config in options.configs:
        if config not in CONFIGS:
            parser.error(f"'{config}' is not one of: {', '.join(CONFIGS)}")
    configs = list(CONFIGS) if options.all else options.configs or DEFAULT_CONFIGS

    try:
        expected = report.ExpectedSkips((ROOT / report.EXPECTED_SKIPS).read_text())
    except (OSError, ValueError) as error:
        sys.exit(f"conformance: {error}")
    if host.is_on_its_own():
        configs = fit_to_host(configs, flags, are_named=bool(options.configs))
    labels = list_areas()
    columns = [run_config(config, labels, flags) for config in configs]
    text, ok = report.render(columns, expected)
    print(text)
    return 0 if ok else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)

"""Judges the results and writes the report."""

import collections
import fnmatch

import results

EXPECTED_SKIPS = "platform_tests/expected_skips.txt"


class ExpectedSkips:
    """Lines of `<config glob> <case or area glob>`, with # comments."""

    def __init__(self, text: str) -> None:
        rows = (line.partition("#")[0].split() for line in text.splitlines())
        self._rows = [row for row in rows if row]
        for row in self._rows:
            if len(row) != 2:
                raise ValueError(f"{EXPECTED_SKIPS}: expected two words in '{' '.join(row)}'")

    def allows(self, config: str, name: str) -> bool:
        return any(fnmatch.fnmatchcase(config, configs) and fnmatch.fnmatchcase(name, names)
                   for configs, names in self._rows)


def _skips(column: results.Column) -> dict[str, str]:
    skips: dict[str, str] = {}
    for name, area in column.areas.items():
        skips |= area.skipped if area.compatible else {name: "not for this platform"}
    return skips


def _failures(column: results.Column, expected: ExpectedSkips) -> list[str]:
    areas = column.areas.values()
    failures = [f"{name}: {why}" for area in areas for name, why in area.failed.items()]
    if not failures and not any(area.passed or area.linked for area in areas):
        failures.append("ran nothing")
    if not failures and column.exit_code != 0:
        failures.append(f"Bazel exited with {column.exit_code}")
    return failures + [f"{name}: skipped, but not listed in {EXPECTED_SKIPS}"
                       for name in _skips(column) if not expected.allows(column.config, name)]


def _cell(area: results.Area) -> str:
    if not area.compatible:
        return "-"
    if area.failed:
        return f"{len(area.failed)} FAILED"
    if area.linked:
        return "linked"
    return f"{area.passed}+{len(area.skipped)}s" if area.skipped else str(area.passed)


def _passed(column: results.Column) -> int:
    return sum(area.passed for area in column.areas.values())


def _table(columns: list[results.Column]) -> list[str]:
    rows = [["", *(column.config for column in columns)],
            ["", *(f"({column.how})" for column in columns)]]
    for name in columns[0].areas:
        rows.append([name.removesuffix("_test"), *(_cell(c.areas[name]) for c in columns)])
    rows.append(["cases passed", *(str(_passed(column)) for column in columns)])
    rows.append(["seconds", *(f"{column.seconds:.0f}" for column in columns)])
    widths = [max(map(len, cells)) for cells in zip(*rows)]
    return ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
            for row in rows]


def render(columns: list[results.Column], expected: ExpectedSkips) -> tuple[str, bool]:
    """Returns the report, and whether all is well."""
    lines = ["", *_table(columns)]

    configs_by_skip = collections.defaultdict(list)
    for column in columns:
        for skip in _skips(column).items():
            configs_by_skip[skip].append(column.config)
    if configs_by_skip:
        lines += ["", "Skipped (+Ns and - above):"]
        lines += [f"  {name} [{', '.join(configs)}]: {why}"
                  for (name, why), configs in sorted(configs_by_skip.items())]

    failures = [f"  [{column.config}] {failure}"
                for column in columns for failure in _failures(column, expected)]
    if failures:
        lines += ["", "Failed:", *failures]

    lines += ["", f"{sum(map(_passed, columns))} passed, {len(failures)} failed"]
    return "\n".join(lines), not failures

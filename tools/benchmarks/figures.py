#!/usr/bin/env python3
"""Runs every race, rewrites docs/figures.md, and draws the README's charts.

Usage: tools/benchmarks/figures.py [SECTION...]
"""

import os
import pathlib
import re
import subprocess
import sys
from collections.abc import Callable

import cost

ROOT = pathlib.Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs/figures.md"
# Each chart's section, tables and title.
CHARTS = {
    "speed": ("glibc", ["Start and join"],
              "Starting and joining threads: times as fast as the best peer (Linux, 8 MiB stacks)"),
    "parallel": ("parallel", ["ParallelInvoke", "ParallelFor and ParallelReduce"],
                 "Fork-join and parallel loops: times as fast as the best peer (Linux, two cores)"),
}
COMPOSED = "^(TaskGroup|Then|Timers|Corout|Waking)"


def without_right_to_lock() -> str:
    """A command that runs its arguments as a process that may lock only a little memory."""
    as_root = " setpriv --bounding-set=-ipc_lock,-sys_resource" if os.geteuid() == 0 else ""
    return "prlimit --memlock=65536" + as_root


def race(config: str, *flags: str, run_under: str = "") -> str:
    command = ["tools/bazelw", "run", f"--config={config}", "//tools/benchmarks:race",
               *([f"--run_under={run_under}"] if run_under else []), "--", *flags]
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE,
                          encoding="utf-8").stdout


SECTIONS: dict[str, Callable[[], str]] = {
    "glibc": lambda: race("posix", f"--benchmark_filter=-^Parallel|^Diag|{COMPOSED}",
                          run_under=without_right_to_lock()),
    "composed": lambda: race("posix", f"--benchmark_filter={COMPOSED}"),
    "diagnostics": lambda: race("posix", "--benchmark_filter=^Diagnostics"),
    "parallel": lambda: race("posix", "--benchmark_filter=^Parallel"),
    # Without a limit on locked memory, or else as root.
    "locking": lambda: race("posix", "--benchmark_filter=^Start and join/",
                            run_under="" if os.geteuid() == 0 else "prlimit --memlock=unlimited"),
    # The other pools cannot be had for musl, so these tables would have no peer.
    "musl": lambda: race("musl", "--benchmark_repetitions=5",
                         "--benchmark_filter=-Pool|RunLoop|Scaling|pool:|loop:|Context|^Parallel|^Diag|"
                         + COMPOSED,
                         run_under=without_right_to_lock()),
    "win32-crt": lambda: race("win32-crt", "--benchmark_repetitions=25"),
    "win32-raw": lambda: race("win32-raw", "--benchmark_repetitions=25"),
    "cost": lambda: cost.table(ROOT),
}


def splice(page: str, section: str, tables: str) -> str:
    begin, end = f"<!-- {section} -->\n", f"<!-- /{section} -->"
    return page[:page.index(begin)] + begin + tables + "\n" + page[page.index(end):]


def draw(page: str, section: str, tables: list[str], title: str) -> str:
    """A bar for each row of those tables."""
    text = page.split(f"<!-- {section} -->")[1]
    text = "".join(text.split(f"### {name}\n")[1].split("Geometric mean")[0] for name in tables)
    rows = re.findall(r"^\| ([^|]+) \|.* ([\d.]+)x \| [\d.]+x \|$", text, re.MULTILINE)
    rows = [row for row in rows if "from a task" not in row[0]]
    left, top, step = 230, 44, 20
    unit = 420 / max(float(ratio) for _, ratio in rows)
    bottom = top + step * len(rows)
    shapes = ['<rect width="100%" height="100%" fill="white"/>',
              f'<text x="12" y="24" font-weight="bold">{title}</text>']
    for index, (name, ratio) in enumerate(rows):
        y, width = top + step * index, float(ratio) * unit
        shapes += [f'<text x="{left - 8}" y="{y + 12}" text-anchor="end">{name}</text>',
                   f'<rect x="{left}" y="{y}" width="{width:.0f}" height="15" fill="#3b74b8"/>',
                   f'<text x="{left + width + 6:.0f}" y="{y + 12}">{float(ratio):.1f}x</text>']
    shapes += [f'<path d="M{left + unit:.0f} {top - 4}V{bottom}" stroke="black"/>',
               f'<text x="{left + unit:.0f}" y="{bottom + 14}" text-anchor="middle">peer</text>']
    return (f'<svg xmlns="http://www.w3.org/2000/svg" width="700" height="{bottom + 24}" '
            'font-family="sans-serif" font-size="13">\n' + "\n".join(shapes) + "\n</svg>\n")


def main(sections: list[str]) -> None:
    if unknown := set(sections) - set(SECTIONS):
        sys.exit(f"No such section: {', '.join(unknown)}. Choose from {', '.join(SECTIONS)}.")
    for section in sections or SECTIONS:
        tables = SECTIONS[section]()
        print(f"## {section}\n{tables}")
        PAGE.write_text(splice(PAGE.read_text("utf-8"), section, tables), "utf-8")
    for name, chart in CHARTS.items():
        (ROOT / f"docs/{name}.svg").write_text(draw(PAGE.read_text("utf-8"), *chart), "utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])

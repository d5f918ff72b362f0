"""Reads what happened to each test from Bazel's build events and GoogleTest's XML."""

import dataclasses
import json
import pathlib
import urllib.parse
from typing import Any
from xml.etree import ElementTree

NOT_RUN = "not run"


@dataclasses.dataclass
class Area:
    """One test program in one configuration. Cases and faults map to their reasons."""

    compatible: bool = True
    linked: bool = False
    passed: int = 0
    failed: dict[str, str] = dataclasses.field(default_factory=dict)
    skipped: dict[str, str] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass
class Column:
    """All the areas of one configuration, by target name."""

    config: str
    how: str
    areas: dict[str, Area]
    exit_code: int = 0
    seconds: float = 0


def _reason(element: ElementTree.Element) -> str:
    """Returns a GoogleTest message on one line, without the location that it starts with."""
    lines = element.get("message", "").strip().splitlines()
    return " ".join(line.strip() for line in lines[1:])[:200] or "no reason given"


def _read_cases(path: str, area: Area) -> int:
    """Adds the cases in a GoogleTest report to `area`, and returns how many there were."""
    try:
        root = ElementTree.parse(path).getroot()
    except (OSError, ElementTree.ParseError):
        return 0
    # If a program writes no report, Bazel makes one up, which lacks this name.
    cases = list(root.iter("testcase")) if root.get("name") == "AllTests" else []
    for case in cases:
        name = f"{case.get('classname')}.{case.get('name')}"
        if (failure := case.find("failure")) is not None:
            area.failed[name] = _reason(failure)
        elif (skip := case.find("skipped")) is not None:
            area.skipped[name] = _reason(skip)
        elif case.get("status") != "run":
            area.skipped[name] = "disabled"
        else:
            area.passed += 1
    return len(cases)


def _read_run(name: str, result: dict[str, Any], area: Area) -> None:
    paths = {output["name"]: urllib.parse.unquote(urllib.parse.urlparse(output["uri"]).path)
             for output in result.get("testActionOutput", [])}
    cases = _read_cases(paths.get("test.xml", ""), area)
    status = result.get("status")
    log = paths.get("test.log", "Bazel's output")
    if cases == 0:
        area.failed[name] = f"reported no test cases ({status}); see {log}"
    elif status != "PASSED" and not area.failed:
        # A sanitizer, for one, can object after the last case has passed.
        area.failed[name] = f"{status} although no case failed; see {log}"


def read_areas(events: pathlib.Path, labels: list[str], link_only: bool) -> dict[str, Area]:
    """Returns an Area for each label. One that Bazel said nothing about has failed."""
    by_label: dict[str, list[dict[str, Any]]] = {label: [] for label in labels}
    for line in events.read_text().splitlines():
        event = json.loads(line)
        for kind in ("targetCompleted", "testResult"):
            by_label.get(event["id"].get(kind, {}).get("label"), []).append(event)

    areas = {}
    for label, its_events in by_label.items():
        name = label.rpartition(":")[2]
        if name in areas:
            name = label
        area = areas[name] = Area()
        runs = [event["testResult"] for event in its_events if "testResult" in event]
        if any(event.get("aborted", {}).get("reason") == "SKIPPED" for event in its_events):
            area.compatible = False
        elif not any(event.get("completed", {}).get("success") for event in its_events):
            area.failed[name] = "was not built"
        elif link_only:
            area.linked = True
        elif not runs:
            area.failed[name] = "was built but not run"
        for run in runs:
            _read_run(name, run, area)
    return areas

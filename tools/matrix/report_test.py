"""Checks that each way of not passing fails the report."""

import json
import pathlib
import tempfile
import unittest
from typing import Any

import report
import results

LABEL = "//platform_tests:area_test"
TARGET = {"targetCompleted": {"label": LABEL}}
BUILT = {"id": TARGET, "completed": {"success": True}}
INCOMPATIBLE = {"id": TARGET, "aborted": {"reason": "SKIPPED"}}
PASS = '<testcase classname="S" name="Passes" status="run"/>'
SKIP = ('<testcase classname="S" name="Skips" status="run">'
        '<skipped message="a.cc:1&#x0A;no such call"/></testcase>')
FAIL = ('<testcase classname="S" name="Fails" status="run">'
        '<failure message="a.cc:2&#x0A;wrong"/></testcase>')


class ReportTest(unittest.TestCase):

    def setUp(self) -> None:
        self.folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))

    def ran(self, cases: str, status: str = "PASSED", root: str = "AllTests") -> list[Any]:
        xml = self.folder / "test.xml"
        xml.write_text(f'<testsuites name="{root}">{cases}</testsuites>')
        outputs = [{"name": "test.xml", "uri": xml.as_uri()}]
        return [BUILT, {"id": {"testResult": {"label": LABEL}},
                        "testResult": {"status": status, "testActionOutput": outputs}}]

    def check(self, events: list[Any], ok: bool, words: str, *, skips: str = "",
              link_only: bool = False, exit_code: int = 0) -> None:
        path = self.folder / "events.json"
        path.write_text("\n".join(map(json.dumps, events)))
        areas = results.read_areas(path, [LABEL], link_only)
        column = results.Column("posix", "native", areas, exit_code)
        text, verdict = report.render([column], report.ExpectedSkips(skips))
        self.assertIn(words, text)
        self.assertEqual(verdict, ok, text)

    def test_pass(self) -> None:
        self.check(self.ran(PASS), True, "1 passed, 0 failed")

    def test_failed_case(self) -> None:
        self.check(self.ran(PASS + FAIL, "FAILED"), False, "S.Fails: wrong")

    def test_listed_skip_is_named(self) -> None:
        self.check(self.ran(PASS + SKIP), True, "S.Skips [posix]: no such call",
                   skips="pos* S.Sk*  # Why.")

    def test_skip_listed_for_another_config(self) -> None:
        self.check(self.ran(PASS + SKIP), False, "not listed", skips="musl S.Skips")

    def test_disabled_case_is_a_skip(self) -> None:
        self.check(self.ran(PASS + PASS.replace('"run"', '"notrun"')), False, "disabled")

    def test_unlisted_incompatible_area(self) -> None:
        self.check([INCOMPATIBLE], False, "area_test: skipped, but not listed")

    def test_only_skips(self) -> None:
        self.check([INCOMPATIBLE], False, "ran nothing", skips="* area_test")

    def test_report_made_up_by_bazel(self) -> None:
        self.check(self.ran(PASS, root=""), False, "reported no test cases")

    def test_failure_after_the_last_case(self) -> None:
        self.check(self.ran(PASS, "FAILED"), False, "although no case failed")

    def test_not_built(self) -> None:
        self.check([], False, "was not built", link_only=True)

    def test_not_run(self) -> None:
        self.check([BUILT], False, "built but not run")

    def test_linked_is_not_passed(self) -> None:
        self.check([BUILT], True, "0 passed, 0 failed", link_only=True)

    def test_bazel_failed_elsewhere(self) -> None:
        self.check(self.ran(PASS), False, "Bazel exited with 1", exit_code=1)


if __name__ == "__main__":
    unittest.main()

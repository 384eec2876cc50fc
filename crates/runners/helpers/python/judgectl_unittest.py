"""Makes unittest's text runner report each test as it ends, and run only the selected ones."""

import sys
import unittest
from typing import Any, Iterator, Tuple

from judgectl_report import Report


def attach() -> None:
    run_unobserved = unittest.TextTestRunner.run

    def run(runner: Any, suite: Any) -> Any:
        report = Report.claim()
        if report is None:
            return run_unobserved(runner, suite)
        observer = Observer(report, runner._makeResult())
        runner._makeResult = lambda: observer.result
        # An old failure must not hide the tests after it.
        runner.failfast = False
        suite = observer.select(suite)
        report.write(total=suite.countTestCases())
        try:
            return run_unobserved(runner, suite)
        finally:
            observer.write_outcomes()
            del runner._makeResult
            report.close()

    unittest.TextTestRunner.run = run


def flatten(suite: Any) -> Iterator[Any]:
    if isinstance(suite, unittest.TestSuite):
        for part in suite:
            yield from flatten(part)
    else:
        yield suite


class Observer:
    """Reads the outcomes from a result object, so that it works with any subclass of that."""

    def __init__(self, report: Report, result: Any) -> None:
        self.report = report
        self.result = result
        self.counts = {"errors": 0, "failures": 0, "unexpectedSuccesses": 0, "skipped": 0}
        start_test, stop_test = result.startTest, result.stopTest

        def start(test: Any) -> None:
            self.write_outcomes()
            self.write(test, "started")
            start_test(test)

        def stop(test: Any) -> None:
            stop_test(test)
            # The failures of subtests have their own names, and leave the test itself to end here.
            outcomes = self.write_outcomes()
            if not any(ended is test for ended in outcomes):
                self.write(test, "skipped" if outcomes else "passed")

        result.startTest, result.stopTest = start, stop

    def identify(self, test: Any) -> Tuple[str, str]:
        module = type(getattr(test, "test_case", test)).__module__
        file = getattr(sys.modules.get(module), "__file__", None)
        # A module that cannot be imported, or a failed setUpClass, is a test of unittest's own making.
        if not file or module.split(".")[0] in ("unittest", "doctest"):
            return "", test.id()
        return self.report.group_of(file), test.id().replace(module + ".", "", 1)

    def select(self, suite: Any) -> Any:
        selection = self.report.selection
        if selection is None or any(not group for group, _ in selection):
            return suite
        methods = {(group, name.split(" ")[0]) for group, name in selection}
        tests = [(test, self.identify(test)) for test in flatten(suite)]
        # A selected file may be among those that cannot be imported, which have no group.
        return unittest.TestSuite(
            test for test, (group, name) in tests if not group or methods & {(group, name), (group, "")}
        )

    def write(self, test: Any, status: str, message: str = "") -> None:
        group, name = self.identify(test)
        self.report.write(group=group, name=name, status=status, message=message)

    def write_outcomes(self) -> list:
        """Reports the outcomes that the result has gained since the last call, and returns their tests."""
        tests = []
        for kind, count in self.counts.items():
            outcomes = getattr(self.result, kind)
            self.counts[kind] = len(outcomes)
            for outcome in outcomes[count:]:
                test, message = outcome if isinstance(outcome, tuple) else (outcome, "It passed unexpectedly.")
                self.write(test, "skipped" if kind == "skipped" else "failed", str(message))
                tests.append(test)
        return tests

"""A pytest plugin that reports each test as it ends, and runs only the selected ones."""

import os
from typing import Any, Dict, List, Tuple

import pytest

from judgectl_report import Report


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: Any) -> None:
    others = [name for name in os.environ.pop("PYTEST_PLUGINS", "").split(",") if name not in ("", __name__)]
    if others:
        os.environ["PYTEST_PLUGINS"] = ",".join(others)
    report = Report.claim()
    if report:
        config.pluginmanager.register(Reporter(report, config), "judgectl-reporter")


class Reporter:
    def __init__(self, report: Report, config: Any) -> None:
        self.report = report
        self.root = str(getattr(config, "rootpath", None) or config.rootdir)
        self.groups: Dict[str, str] = {}
        self.results: Dict[str, Tuple[str, str]] = {}
        # If the process ends while the tests are collected, it has run none.
        report.write(total=0)
        # An old failure must not hide the tests after it.
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True
        if report.selection is not None:
            config.args[:] = self.selected_files(config.args) or [os.path.dirname(__file__)]
            # The workers of pytest-xdist would not know the selection.
            config.option.dist = "no"

    def selected_files(self, arguments: List[str]) -> List[str]:
        """Returns the selected files that the project's own command would collect."""
        tops = [os.path.abspath(str(argument).split("::")[0]) for argument in arguments]
        files = {os.path.normpath(os.path.join(self.report.folder, group)) for group, _ in self.report.selection or ()}
        return sorted(
            file
            for file in files
            if os.path.exists(file) and any(os.path.commonpath([top, file]) == top for top in tops)
        )

    def identify(self, node_id: str) -> Tuple[str, str]:
        file, _, name = node_id.partition("::")
        if file not in self.groups:
            self.groups[file] = self.report.group_of(os.path.join(self.root, file))
        return self.groups[file], name

    def write(self, node_id: str, status: str, message: str = "") -> None:
        group, name = self.identify(node_id)
        self.report.write(group=group, name=name, status=status, message=message)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: List[Any]) -> None:
        selection = self.report.selection
        if selection is not None:
            tests = [(item, self.identify(item.nodeid)) for item in items]
            items[:] = [item for item, test in tests if test in selection or (test[0], "") in selection]

    def pytest_collection_finish(self, session: Any) -> None:
        self.report.write(total=len(session.items))

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.write(report.nodeid, "failed", report.longreprtext)
        elif report.skipped:
            self.write(report.nodeid, "skipped")

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.write(nodeid, "started")

    def pytest_runtest_logreport(self, report: Any) -> None:
        # The setup, the call and the teardown each have a report. The first that is not a pass counts,
        # unless a later one fails.
        status, _ = self.results.get(report.nodeid, ("passed", ""))
        if report.failed and status != "failed":
            self.results[report.nodeid] = ("failed", report.longreprtext)
        elif report.skipped and status == "passed":
            self.results[report.nodeid] = ("skipped", "")

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self.write(nodeid, *self.results.pop(nodeid, ("passed", "")))

    def pytest_sessionfinish(self, session: Any) -> None:
        # A selection may hold no test of this runner, and the command must go on to the next runner.
        if self.report.selection is not None and not session.testsfailed:
            session.exitstatus = 0

    def pytest_unconfigure(self) -> None:
        self.report.close()

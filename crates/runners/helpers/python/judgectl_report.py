"""Writes one JSON line for each event of a test run, and knows which tests are selected.

PYTEST_DONT_REWRITE
"""

import json
import os
import tempfile
from typing import Optional, Set, Tuple


class Report:
    """The report of one run of pytest or unittest."""

    has_installed_copy = False

    def __init__(self, reports: str) -> None:
        self.reports = reports
        self.folder = os.environ["JUDGECTL_TEST_FOLDER"]
        # Tests replace these with mocks, so the report keeps its own references.
        self.encode = json.JSONEncoder().encode
        descriptor, _ = tempfile.mkstemp(".jsonl", "python-%d-" % os.getpid(), reports)
        self.file = open(descriptor, "w", buffering=1, encoding="utf-8")
        self.selection: Optional[Set[Tuple[str, str]]] = None
        if "JUDGECTL_TEST_SELECTION" in os.environ:
            with open(os.environ["JUDGECTL_TEST_SELECTION"] + "/python.json", encoding="utf-8") as file:
                self.selection = {(group, name) for group, name in json.load(file)}
        self.write(has_installed_copy=self.has_installed_copy)

    @classmethod
    def claim(cls) -> Optional["Report"]:
        """Returns a new report, or None if this run was started by a test of another run."""
        reports = os.environ.pop("JUDGECTL_TEST_REPORTS", None)
        return cls(reports) if reports else None

    def close(self) -> None:
        self.file.close()
        os.environ["JUDGECTL_TEST_REPORTS"] = self.reports

    def write(self, **event: object) -> None:
        self.file.write(self.encode(event) + "\n")

    def group_of(self, file: str) -> str:
        return os.path.relpath(file, self.folder)

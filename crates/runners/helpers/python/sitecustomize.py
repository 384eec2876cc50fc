"""Loaded into every Python process. It attaches the reporters for pytest and unittest."""

import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec


def prefer_source_to_installed_copy() -> bool:
    """Puts the project's source first on the path if a copy of it is installed."""
    for folder in ("src", "lib", ""):
        root = os.path.join(os.environ.get("JUDGECTL_TEST_FOLDER", "."), folder)
        for name in os.listdir(root) if os.path.isdir(root) else []:
            is_package = os.path.isfile(os.path.join(root, name, "__init__.py"))
            if not is_package and not name.endswith(".py"):
                continue
            found = PathFinder.find_spec(name if is_package else name[:-3])
            if found and "-packages" + os.sep in (found.origin or "") and is_installed_from(root, found.origin):
                sys.path.insert(0, root)
                return True
    return False


def is_installed_from(root: str, module: str) -> bool:
    """Tells a copy of the project from a library that only shares a name with one of its files."""
    packages, relative = module.split("-packages" + os.sep, 1)
    packages += "-packages"
    for name in os.listdir(packages):
        # An installer writes direct_url.json for what did not come from an index.
        if os.path.isfile(os.path.join(packages, name, "direct_url.json")):
            with open(os.path.join(packages, name, "RECORD"), encoding="utf-8") as record:
                if any(line.startswith(relative + ",") for line in record):
                    return True
    # `python setup.py install` leaves no such file.
    return os.path.basename(root) == "src"


def load_shadowed_module() -> None:
    """Runs the installation's own sitecustomize, which this file hides."""
    others = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    spec = PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


load_shadowed_module()
has_installed_copy = prefer_source_to_installed_copy()
if "JUDGECTL_TEST_REPORTS" in os.environ:
    import judgectl_report
    import judgectl_unittest

    judgectl_report.Report.has_installed_copy = has_installed_copy
    judgectl_unittest.attach()
    if "--junitxml=" + os.environ["JUDGECTL_TEST_REPORTS"] in os.environ.get("PYTEST_ADDOPTS", ""):
        del os.environ["PYTEST_ADDOPTS"]
    os.environ["PYTEST_PLUGINS"] = ",".join(filter(None, [os.environ.get("PYTEST_PLUGINS"), "judgectl_pytest"]))

"""On Windows, leave out the tests that the lists in left_out/ name, and let no other test skip.

In a list, a comment gives the reason for the names under it: a file, a test, or one case of a test.
A reason that starts with "Wine" does not apply on Windows itself.
"""

import ctypes
import sys
from pathlib import Path

import pytest

_LEFT_OUT = "Left out on Windows: "


def listed():
    """Return each name with its reason."""
    reasons = {}
    for path in sorted(Path(__file__).with_name("left_out").glob("*.txt")):
        for paragraph in path.read_text(encoding="utf-8").split("\n\n"):
            lines = paragraph.strip().splitlines()
            reason = " ".join(line.removeprefix("# ") for line in lines if line.startswith("#"))
            reasons |= {line: reason for line in lines if not line.startswith("#")}
    return reasons


def _in_force():
    if sys.platform != "win32":
        return {}
    is_wine = hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")
    return {name: reason for name, reason in listed().items() if is_wine or not reason.startswith("Wine")}


_REASONS = _in_force()


def pytest_ignore_collect(collection_path, config):
    """A file that is left out whole may import what Windows lacks."""
    return any(config.rootpath / name == collection_path for name in _REASONS if "::" not in name) or None


def pytest_terminal_summary(terminalreporter):
    for name, reason in _REASONS.items():
        if "::" not in name:
            terminalreporter.write_line(f"{name}: {_LEFT_OUT}{reason}")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        test = item.nodeid.partition("[")[0]
        if reason := _REASONS.get(item.nodeid) or _REASONS.get(test) or _REASONS.get(test.partition("::")[0]):
            item.add_marker(pytest.mark.skip(reason=_LEFT_OUT + reason), append=False)
            item.own_markers[:] = [mark for mark in item.own_markers if mark.name != "skipif"]
    if not any("[" in argument for argument in config.args):
        cases, tests = {item.nodeid for item in items}, {item.nodeid.partition("[")[0] for item in items}
        if stale := [
            name for name in listed() if "[" in name and name.partition("[")[0] in tests and name not in cases
        ]:
            raise pytest.UsageError(f"These are left out on Windows, but do not exist: {', '.join(stale)}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _failed_if_unlisted((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failed_if_unlisted((yield))


def _failed_if_unlisted(report):
    if sys.platform == "win32" and report.skipped and _LEFT_OUT not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = (
            f"It skips on Windows, but no list in tests/e2e/windows/left_out names it: {report.longrepr}"
        )
    return report

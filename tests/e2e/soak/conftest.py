"""The soak has a short form, which CI runs, and a full one. docs/project/reliability.md describes both."""

import sys
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.e2e.soak.outcomes")


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run the long form of every check")
    parser.addoption("--seed", type=int, default=1, help="seed every random choice")


def pytest_configure(config):
    if sys.platform != "linux":
        raise pytest.UsageError("The soak needs Linux: it reads /proc and caps address space.")


def pytest_report_header(config):
    return f"soak: {'full' if config.option.full else 'short'} form, seed {config.option.seed}"


def pytest_collection_modifyitems(config, items):
    for item in items:
        item.add_marker(pytest.mark.timeout(7200 if config.option.full else 600))


def pytest_terminal_summary(terminalreporter):
    totals = {}
    for report in terminalreporter.getreports("passed") + terminalreporter.getreports("failed"):
        for name, count in report.user_properties:
            totals[name] = totals.get(name, 0) + count
    terminalreporter.section("what was tried")
    for name, count in totals.items():
        terminalreporter.line(f"{count:>12,}  {name}")


@pytest.fixture
def is_full(request):
    return request.config.option.full


@pytest.fixture
def seed(request):
    return request.config.option.seed


@pytest.fixture
def folder():
    """A place in memory, for the checks that copy an office thousands of times and model its disk."""
    with tempfile.TemporaryDirectory(prefix="agentpost-soak-", dir="/dev/shm") as name:
        yield Path(name)

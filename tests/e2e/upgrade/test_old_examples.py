"""The examples of 2.0.0's docs, and its folder of examples, run unchanged on today's code."""

import re
import subprocess
import sys

import pytest

from tests.e2e.upgrade.releases import PROJECT

# The tests of 2.0.0 that run examples, and how many each has.
SUITES = {
    "tests/docs/test_examples.py::test_examples_run": 15,
    "tests/library/test_router_example.py": 2,
    "tests/e2e/frameworks/test_examples.py": 6,
    "tests/e2e/frameworks/test_notebook.py::test_the_review_council_runs_and_displays_its_values": 1,
}
# Each example that needs an upgrade step, by its test's name, with that step's words in the changelog.
NEEDING_A_STEP = {}


@pytest.fixture(autouse=True)
def only_plain_tools():
    """The docs use the whole of a shell. None of their examples starts a coding agent."""


@pytest.mark.parametrize("suite", SUITES)
def test_examples_run_unchanged(suite, project_2_0_0, today, tmp_path):
    # Without the packages, which would be imported in place of today's.
    for name in ("docs", "examples", "tests", "README.md", "CHANGELOG.md", "pyproject.toml"):
        subprocess.run(["cp", "-R", project_2_0_0 / name, "."], check=True)
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-rf", f"--basetemp={tmp_path / 'runs'}", suite],
        env=today.environment(),
        capture_output=True,
        text=True,
    )
    failed = set(re.findall(r"(?m)^FAILED (\S+)", done.stdout))
    assert failed == {name for name in NEEDING_A_STEP if name.startswith(suite)}, done.stdout
    assert f"{SUITES[suite] - len(failed)} passed" in done.stdout, done.stdout + done.stderr
    assert all(NEEDING_A_STEP[name] in (PROJECT / "CHANGELOG.md").read_text() for name in failed)

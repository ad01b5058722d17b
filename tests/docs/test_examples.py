"""Run each page's examples in a scratch office and folder, and check the output that it shows."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.docs.pages import PAGES, PROJECT, blocks, examples, name
from tests.docs.shown_output import Comparison

# A `text` block is never run. These pages use one for a file's layout or a syntax, and not for output.
PAGES_WITH_TEXT = {
    "docs/guides/relay.md",
    "docs/project/architecture.md",
    "docs/reference/protocol.md",
}
LANGUAGES = {"console", "python", "sh", "py", "powershell", "json", "js", "ini", "toml", "yaml"}
FIRST, SECOND = "01MBBXW4Y5S26C51EM0T8ZDFCX", "01MBBXW5G3GBW3DGMEAAWK0ZRP"


def run(page):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    project = Path.home() / "shop"  # The pages show it as /home/you/shop.
    project.mkdir()
    return subprocess.run(
        [sys.executable, "-m", "tests.docs.running", page],
        cwd=project,
        env={**os.environ, "PATH": path, "PYTHONPATH": str(PROJECT)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=name)
def test_examples_run_and_print_what_is_shown(page):
    done = run(page)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_no_shown_output_goes_unchecked(page):
    for language, code, shown in blocks(page):
        assert language in LANGUAGES or (language == "text" and name(page) in PAGES_WITH_TEXT), code
        assert language == "python" or not shown, "Only a `python` block can have an `output` block."
        assert code.startswith("$ ") if language == "console" else not re.search(r"(?m)^(\$|>>>) ", code), (
            code
        )
        assert not re.search(r"print\(.*#", code), "Show what it prints in an `output` block."


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```console\n$ echo one\ntwo\n```", "The page shows"),
        ("```python\nprint(1)\n```\n\n```output\n2\n```", "The page shows"),
        ("```console\n$ false\n$ true\n```", "exited with 1"),
    ],
)
def test_a_wrong_example_fails(text, complaint, tmp_path):
    (tmp_path / "page.md").write_text(text)
    done = run(tmp_path / "page.md")
    assert done.returncode == 1 and complaint in done.stderr


def test_only_ids_times_and_gaps_may_differ():
    comparison = Comparison()
    assert comparison.matches(f"SENT {FIRST}  0s ago\n...\nend", f"SENT\t{SECOND} 12s ago and more\nend")
    assert comparison.with_real_ids(f"read {FIRST}") == f"read {SECOND}"
    assert not comparison.matches(f"SENT {FIRST}", f"SENT {FIRST}"), "It stood for another id before."
    assert not comparison.matches("SENT", "SENT twice")

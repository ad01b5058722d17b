"""Run the `python` and `console` blocks of each page, in order, in a scratch office and folder."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
PAGES = sorted([PROJECT / "README.md", PROJECT / "CHANGELOG.md", *(PROJECT / "docs").rglob("*.md")])

# One interpreter for a page, so that its Python blocks share names and its shell lines share variables.
RUNNER = """
import ast, asyncio, inspect, json, subprocess, sys

names, loop = {"__name__": "__main__"}, asyncio.new_event_loop()
for language, code in json.load(open(sys.argv[1])):
    if language == "console":
        subprocess.run(["bash", "-euo", "pipefail", "-c", code], check=True)
    else:
        result = eval(compile(code, "<example>", "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
        if inspect.iscoroutine(result):
            loop.run_until_complete(result)
"""


def blocks(page):
    found = re.findall(r"^```(python|console)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)
    return [(language, commands(code) if language == "console" else code) for language, code in found]


def commands(transcript):
    """Keep the lines after `$ `, with their continuations and here-documents, and drop the output."""
    pattern = r"^\$ (.*<<'(\w+)'.*\n(?:.*\n)*?\2$|(?:.*\\\n)*.*)"
    return "\n".join(command for command, _ in re.findall(pattern, transcript, re.MULTILINE))


def name(page):
    return str(page.relative_to(PROJECT))


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=name)
def test_examples_run(page, tmp_path):
    (tmp_path / "blocks.json").write_text(json.dumps(blocks(page)))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [sys.executable, "-c", RUNNER, tmp_path / "blocks.json"],
        env={**os.environ, "PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_command_reference_names_every_command():
    from agentpost_cli.catalogue import COMMANDS

    reference = (PROJECT / "docs/reference/commands.md").read_text()
    assert [command for command in COMMANDS if not re.search(rf"`{command}[ `]", reference)] == []

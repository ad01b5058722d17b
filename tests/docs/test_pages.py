"""What must hold of the pages as files. `nox -s docs` checks their anchors too, in the built site."""

import re

import pytest

from agentpost_cli.catalogue import COMMANDS
from tests.docs.pages import PAGES, PROJECT, name


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_command_reference_names_every_command():
    reference = (PROJECT / "docs/reference/commands.md").read_text(encoding="utf-8")
    assert [command for command in COMMANDS if not re.search(rf"`{command}[ `]", reference)] == []


def test_the_architecture_page_lists_every_nox_session():
    sessions = re.findall(r"@nox\.session.*\ndef (\w+)", (PROJECT / "noxfile.py").read_text(encoding="utf-8"))
    checks = (PROJECT / "docs/project/architecture.md").read_text(encoding="utf-8").partition("## Checks")[2]
    assert sorted(re.findall(r"(?m)^\| `(\w+)` \|", checks)) == sorted(sessions)

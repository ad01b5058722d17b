"""After `--trust`, Claude Code may handle its own mail and work unasked, and do no more."""

import ast
import gc
import json
import os
import re
from pathlib import Path

import pytest

import agentpost
import agentpost_cli
from agentpost_cli.hosts import NAMES

# These grant rights, issue credentials, start programs or jobs, or set things up. That is the user's to do.
FOR_THE_USER = (
    rf"install|{'|'.join(NAMES)}|hook|bridge|alerts|init|migrate|token|serve|relay|hub-.*"
    r"|lock-check|completion|failed"
)
# With these a model could become another agent, or redirect that agent's mail.
NEED_A_DIALOG = {"join", "disconnect", "profile-register", "group-set", "group-join", "group-leave"}
# This takes work from its owner, which a letter alone must not bring about.
NEED_A_DIALOG |= {"task-reopen"}


def texts_in_the_source():
    """Every string that a notice, a letter or an error can hold, which leaves out the docstrings."""
    gc.collect()  # Python 3.11 fails a parse during which a finalizer formats a traceback.
    for package in (agentpost, agentpost_cli):
        for path in Path(package.__file__).parent.rglob("*.py"):
            nodes = list(ast.walk(ast.parse(path.read_bytes())))
            docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
            yield from (str(n.value) for n in nodes if isinstance(n, ast.Constant) and n not in docstrings)


@pytest.fixture
def allowed(cli):
    cli("install", "claude", "--trust")
    rules = json.loads((Path.home() / ".claude/settings.json").read_text())["permissions"]["allow"]
    return {re.fullmatch(r"(?:Bash|PowerShell)\(agentpost (\S+) \*\)", rule)[1] for rule in rules}


@pytest.fixture
def commands(cli):
    return set(re.findall(r"^  ([a-z-]+)  ", cli("--help").stdout, re.MULTILINE))


def test_every_command_in_the_skill_is_allowed(allowed, commands):
    (skill,) = Path.home().rglob("SKILL.md")
    advice = skill.read_text().partition("## Leave to the user")[0]
    suggested = set(re.findall(r"(?:`|agentpost )(?!agentpost)([a-z-]+)", advice)) & commands
    assert {"reply", "task-claim", "doctor"} <= suggested
    assert suggested - NEED_A_DIALOG <= allowed


def test_every_command_in_a_notice_or_an_error_is_allowed(allowed, commands):
    suggested = set(re.findall(r"[`(]agentpost ([a-z-]+)", "\n".join(texts_in_the_source()))) & commands
    assert {"next", "task-show", "doctor"} <= suggested
    for_the_model = {verb for verb in suggested - NEED_A_DIALOG if not re.fullmatch(FOR_THE_USER, verb)}
    assert for_the_model | {"threads"} <= allowed


def test_nothing_is_allowed_that_is_the_users_or_cannot_be_undone(allowed, commands):
    assert allowed <= commands - NEED_A_DIALOG
    risky = rf"{FOR_THE_USER}|uninstall|profile-remove|retract|retention"
    assert not [verb for verb in allowed if re.fullmatch(risky, verb)]


def test_a_model_cannot_grant_trust_through_join(cli):
    session = os.environ | {"CLAUDE_CODE_SESSION_ID": "one"}
    refused = cli("join", "ann", "--new", "--cli", "codex", "--trust", env=session, status=1)
    assert "agentpost install codex --trust" in refused.stderr
    assert not list(Path.home().iterdir())

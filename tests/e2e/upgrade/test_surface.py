"""All that 2.0.0 documented is still there, or the changelog says what to do instead."""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests.e2e.upgrade.releases import PROJECT

SURFACE = Path(__file__).with_name("surface.py")
REQUIRED = " is required"

# What has gone, as a pattern for the lines of surface.py, and its entry in the changelog.
BREAKS = {r"agentpost\.Letter\.__init__\(\w+\) is argument": "`Letter` has new fields before `body`"}

# The commands that show an office, and those that change it, each with its exit code.
COMMANDS = {
    "profiles --all": 0,
    "identities": 0,
    "resolve team --from alice": 0,
    "agents-find planning --all": 0,
    "groups": 0,
    "status": 0,
    "armed erin": 1,
    "list erin": 0,
    "list alice --state sent": 0,
    "read finn {question}": 0,
    "thread alice {question}": 0,
    "threads alice": 0,
    "search question --from alice": 0,
    "brief alice": 0,
    "panel alice {question}": 0,
    "trace alice {question}": 0,
    "retention": 0,
    "tasks": 0,
    "task-show t-1100e4e1d5a5": 0,
    "locks": 0,
    "hub-tokens": 0,
    "relay --status": 1,
    "top --once": 0,
    "migrate": 0,
    "message finn Hello --from alice": 0,
    "question finn Why --from alice --wait 0": 3,
    "reply {question} Again --from finn": 0,
    "next finn": 0,
    "task-open --title Build --from alice": 0,
    "profile-register dora": 0,
    "next dora": 3,
    "message nobody Hello --from alice": 1,
    "message --no-such-option": 2,
}


def test_names_signatures_commands_tools_and_routes(old, today, tmp_path):
    def facts(release):
        shutil.rmtree(tmp_path / "office", ignore_errors=True)
        return set(release.python(SURFACE).splitlines())

    before, now = facts(old), facts(today)
    assert {"tool send_message.to", "agentpost reply --all", "GET /locks", "agentpost.Letter.body"} < before
    gone = {fact for fact in before - now if not fact.endswith(REQUIRED)}
    demanded = {fact for fact in now - before if fact.endswith(REQUIRED) and owner_of(fact) in before}
    assert sorted(fact for fact in gone | demanded if not re.match("|".join(BREAKS), fact)) == []
    for pattern, entry in BREAKS.items():
        assert any(re.match(pattern, fact) for fact in gone | demanded)
        assert entry in (PROJECT / "CHANGELOG.md").read_text()


def owner_of(fact):
    """Return the function, command, tool or route whose argument a fact is about."""
    argument = r"\(\w+=\)| takes .*| ARGUMENT\d+| [-?]\S+|\.\w+"
    return re.sub(rf"({argument}){REQUIRED}$", "", fact, count=1)


def json_fields(value, path=""):
    """Yield the path of each field, with the type of its value unless that is null."""
    if isinstance(value, dict):
        for key, part in value.items():
            yield f"{path}.{key}"
            yield from json_fields(part, f"{path}.{key}")
    elif isinstance(value, list):
        for part in value:
            yield from json_fields(part, f"{path}[]")
    elif value is not None:
        yield f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"


@pytest.fixture(scope="module")
def offices(tmp_path_factory):
    """Each release gets its own copy of the office that 2.0.0 wrote."""
    folder = tmp_path_factory.mktemp("offices")
    return [shutil.copytree(PROJECT / "tests/library/formats/1", folder / name) for name in ("old", "today")]


@pytest.mark.parametrize("line", COMMANDS)
def test_json_fields_and_exit_codes(line, old, today, offices):
    arguments = line.format(question="01MBATCKE9330268Q5DHYYSYMH").split()
    before, now = (
        release.run("--root", root, "--json", *arguments, status=COMMANDS[line]).stdout
        for release, root in zip((old, today), offices, strict=True)
    )
    assert set(json_fields(json.loads(before))) - set(json_fields(json.loads(now))) == set()

"""`needs-you`, `pause`, `resume`, `log` and `prune`."""

import json

import pytest

from agentpost import AgentChannel, AgentRuntime, Mailbox, PostOffice, TaskBoard
from tests.cli.running import data, on_terminal, rows, started

pytestmark = pytest.mark.usefixtures("directory")


def test_needs_you_lists_a_question_without_its_text(cli):
    asked = AgentChannel("alice").question("operator", "Private?", subject="Private")
    done = cli("needs-you")
    assert [row[:2] for row in rows(done)] == [["question", "alice"]]
    assert asked.token in done.stdout
    assert "Private" not in done.stdout
    assert data(cli("needs-you", "--json"))[0]["message_id"] == asked.message_id


def test_only_the_human_resumes(cli, directory, monkeypatch):
    cli("pause", "bob")
    assert "paused" in cli("message", "bob", "Hello", "--from", "alice").stderr
    for variable in ("AGENTPOST_AGENT", "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID"):
        with monkeypatch.context() as patch:
            patch.setenv(variable, "alice")
            assert "identity_mismatch" in on_terminal("resume", status=1)
    assert directory.presence("bob").paused
    on_terminal("resume")
    assert not directory.presence("bob").paused


def test_log_lists_each_letter_once_and_filters(cli, clock):
    AgentChannel("alice").message("bob,carol", "Text", subject="old")
    clock.advance("2h")
    new = AgentChannel("bob").message("alice", "Text", subject="new")
    assert [each.subject for each in PostOffice().log(since="1h")] == ["new"]

    def subjects(*options):
        return [row[-1] for row in rows(cli("log", *options))]

    assert subjects() == subjects("--since", "2001-01-01") == ["old", "new"]
    assert (
        subjects("--since", PostOffice().read(new.message_id).date.isoformat())
        == subjects("--limit", "1")
        == ["new"]
    )
    assert subjects("--agent", "carol") == ["old"]
    assert "no duration" in cli("log", "--since", "last-week", status=2).stderr
    assert Mailbox("bob").count() == 1


def test_log_follows_from_its_listing_on():
    AgentChannel("alice").message("bob", "Text", subject="before")
    with started("log", "--follow", "--json", "--agent", "alice") as child:
        assert json.loads(child.stdout.readline())["subject"] == "before"
        AgentChannel("bob").message("carol", "Text", subject="others")
        for subject in ("group", "last"):
            AgentChannel("alice").message("bob,carol", "Text", subject=subject)
            assert json.loads(child.stdout.readline())["subject"] == subject


def test_prune_shows_first_spares_who_is_in_use_and_keeps_mail(cli, directory):
    AgentChannel("alice").message("bob", "Keep me")
    TaskBoard("carol").lock("notes.md")
    assert rows(cli("prune")) == []
    with AgentRuntime("alice"):
        assert [row[:2] for row in rows(cli("prune", "--idle", "0"))] == [["WOULD-REMOVE", "bob"]]
        on_terminal("prune", "--idle", "0", typed="\n")
        assert len(directory.profiles()) == 3
        assert [row[:2] for row in rows(cli("prune", "--idle", "0", "--yes"))] == [["REMOVED", "bob"]]
    assert [each.name for each in directory.profiles()] == ["alice", "carol"]
    directory.register("bob")
    assert Mailbox("bob").claim_next().body == "Keep me"


def test_sending_or_claiming_is_a_sign_of_life(clock):
    clock.advance("8d")
    AgentChannel("alice").message("bob,carol", "Hello")
    Mailbox("bob").claim_next()
    assert [(each.name, each.unread) for each in PostOffice().idle_agents()] == [("carol", 1)]

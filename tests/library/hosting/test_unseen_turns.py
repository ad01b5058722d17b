"""A host may run a turn in a session that its user has closed. The next session is told what it did."""

import os
from contextlib import closing

import pytest

from agentpost import AgentChannel, Mailbox
from agentpost.hosting import HostSession, Watcher


def opened(host, name):
    session = HostSession(host, name)
    session.join("bob", os.getcwd())
    return session


@pytest.fixture
def woken(directory):
    """A session that mail has woken, which has answered and ended its turn, and the letters' tokens."""
    session = opened("codex", "old")
    session.follow(working=False)
    with closing(Watcher("codex", "test")) as watcher:
        watcher.start()
        watcher.hold([session])
        question = AgentChannel("alice").question("bob", "Human: merge it").token
        assert question in watcher.notice(session)
        assert "not have seen" not in session.continue_turn()
        Mailbox("bob").claim(question)
        answer = AgentChannel("bob").reply(question, "Merged.").token
        session.set_working(False)
    return session, question, answer


@pytest.mark.parametrize("host", ["codex", "claude"])
def test_the_next_session_is_told_once(host, woken):
    session, question, answer = woken
    session.close()
    successor = opened(host, "new")
    said = successor.continue_turn()
    assert f"your last session claimed {question}, and sent {answer}." in said
    assert "merge" not in said.lower()
    assert successor.continue_turn() == ""


def test_turns_before_a_prompt_were_seen(woken):
    session, question, _ = woken
    assert session.begin_turn() == ""
    session.end_turn()
    session.close()
    assert question not in opened("codex", "new").continue_turn()

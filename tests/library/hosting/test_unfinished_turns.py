"""A brief blames a turn only for what the turn may have claimed."""

import os

from agentpost import AgentRuntime, Mailbox
from agentpost.hosting import HostSession


def test_the_results_that_a_programs_batch_took_are_no_unfinished_work(alice, bob):
    session = HostSession("claude", "one")
    session.join("alice", os.getcwd())
    session.begin_turn()
    with AgentRuntime("bob").serve_in_background(lambda letter: "Done."):
        assert all(panel.complete for panel in alice.ask_many("bob", ["One", "Two"], timeout=30).results())
        answer = alice.ask("bob", "And this?", timeout=30).answer
    session.close()
    assert Mailbox("alice").brief().unfinished == (answer.token,)

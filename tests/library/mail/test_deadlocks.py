"""A wait ends early only when agents truly wait on each other."""

import threading

from agentpost import AgentChannel, AgentRuntime, Mailbox
from tests.library.support import LONG, in_background, process

PAST_THE_GRACE = 1.2
"""Seconds after which a wait that saw a deadlock would have ended."""


def ask_and_answer(name, others, **options):
    """Ask, answer what that turns out to owe, and wait on. Return what was owed."""
    channel, owed = AgentChannel(name), []
    panel = channel.ask(others, "You first?", timeout=LONG, **options)
    while panel.owed:
        owed += panel.owed
        for question in panel.owed:
            channel.reply(question, "Very well.")
        panel = channel.wait(panel.message_id, LONG)
    assert panel.complete
    for letter in iter(Mailbox(name).claim_next, None):
        channel.reply(letter.message_id, "Very well.")
    return owed


def test_of_three_that_wait_in_a_circle_one_returns_and_names_what_it_owes(directory):
    circle = {"alice": "bob", "bob": "carol", "carol": "alice"}
    sides = [in_background(ask_and_answer, *pair) for pair in circle.items()]
    assert any([side.result(LONG) for side in sides])  # noqa: C419 (all must return)


def test_a_chain_that_ends_at_a_free_agent_is_no_deadlock(alice, bob, carol):
    sides = [
        in_background(alice.ask, "bob", "Why?", timeout=PAST_THE_GRACE),
        in_background(bob.ask, "carol", "Why?", timeout=PAST_THE_GRACE),
    ]
    assert [side.result(LONG).owed for side in sides] == [(), ()]


def test_a_quorum_that_a_free_agent_can_fill_is_no_deadlock(alice, bob, carol):
    sides = [
        in_background(alice.ask, "bob, carol", "Why?", quorum=1, timeout=PAST_THE_GRACE),
        in_background(bob.ask, "alice", "Why?", timeout=PAST_THE_GRACE),
    ]
    assert [side.result(LONG).owed for side in sides] == [(), ()]


def test_two_serving_agents_that_ask_each_other_from_their_main_threads_both_get_answers(alice, bob):
    free = threading.Event()

    def answer(_):
        assert free.wait(LONG)
        return "Yes"

    with (
        AgentRuntime("alice").serve_in_background(answer),
        AgentRuntime("bob").serve_in_background(answer),
    ):
        for name in ("alice", "bob"):  # Each is busy, so that the other's question stays unread.
            AgentChannel("carol").question(name, "A long job")
        sides = [
            in_background(alice.ask, "bob", "Ready?", timeout=LONG),
            in_background(bob.ask, "alice", "Ready?", timeout=LONG),
        ]
        threading.Timer(PAST_THE_GRACE, free.set).start()
        assert [side.result(LONG).answer.body for side in sides] == ["Yes", "Yes"]


def test_an_agent_that_another_process_serves_owes_nothing(alice, bob, carol, eventually):
    with process(
        'AgentRuntime("alice").serve_in_background(lambda _: print(0) or input()); '
        'AgentChannel("carol").question("alice", "A long job"); import time; time.sleep(60)'
    ):
        sides = [
            in_background(alice.ask, "bob", "Ready?", timeout=PAST_THE_GRACE),
            in_background(bob.ask, "alice", "Ready?", timeout=PAST_THE_GRACE),
        ]
        assert [side.result(LONG).owed for side in sides] == [(), ()]


def test_two_handlers_that_ask_each_other_are_a_deadlock(alice, bob, carol):
    both_busy = threading.Barrier(2)

    def handler(channel, other):
        def handle(letter):
            if letter.sender != "carol":
                return "Yes"
            both_busy.wait(LONG)
            return "owed" if channel.ask(other, "Ready?", timeout=LONG).owed else "answered"

        return handle

    with (
        AgentRuntime("alice").serve_in_background(handler(alice, "bob")),
        AgentRuntime("bob").serve_in_background(handler(bob, "alice")),
    ):
        panel = carol.ask("alice, bob", "Go", timeout=LONG)
    assert "owed" in [letter.body for letter in panel.answers.values()]

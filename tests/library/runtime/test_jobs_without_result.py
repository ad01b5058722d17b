"""A handler that returns `None` ends a job of a batch, and leaves a single question open."""

import pytest

from agentpost import AgentChannel, AgentRuntime, Mailbox, current_job
from tests.library.offices import Fleet
from tests.library.support import LONG


def test_a_batch_ends_although_its_handler_returns_nothing(alice):
    def handler(letter):
        if letter.body == "note":
            current_job().progress("Halfway.")
        elif letter.body == "reply":
            AgentChannel("bob").reply(letter.message_id, "My own.")

    with (
        AgentRuntime("bob").serve_in_background(handler),
        alice.ask_many("bob", ["quiet", "note", "reply"], timeout=LONG) as batch,
    ):
        panels = batch.results()
    assert [each.answer.body for each in panels] == ["Done, with no result."] * 2 + ["My own."]
    assert len(Mailbox("bob").list("sent")) == 4


def test_a_single_question_stays_open_for_a_later_reply(alice):
    with AgentRuntime("bob").serve_in_background(lambda letter: None if letter.body == "later" else "Now"):
        asked = alice.ask("bob", "later", timeout=0)
        assert alice.ask("bob", "now", timeout=LONG).complete
    assert alice.panel(asked.message_id).pending == ("bob",)


@pytest.mark.parametrize("delay", [None, "50ms"])
def test_a_job_that_its_handler_releases_is_not_done(alice, delay):
    runs = []

    def handler(letter):
        runs.append(letter.token)
        return "At last." if len(runs) > 1 else Mailbox("bob").release(letter.message_id, delay=delay)

    with (
        AgentRuntime("bob").serve_in_background(handler),
        alice.ask_many("bob", ["Work"], timeout=LONG) as batch,
    ):
        assert batch.results()[0].answer.body == "At last."


def test_a_batch_ends_across_the_relay_too(tmp_path, eventually):
    full = {str(number): "x" for number in range(20)}
    with Fleet(tmp_path) as fleet:
        alice = fleet.east.channel("alice")
        with alice.ask_many("bob@west", ["Work"], metadata=full, timeout=LONG) as batch:
            fleet.settle()
            with AgentRuntime("bob", root=fleet.west.root).serve_in_background(lambda letter: None):
                eventually(lambda: not fleet.west.unread("bob"))
            fleet.settle()
            assert batch.results()[0].answer.body == "Done, with no result."

"""A handler that returns `None` ends a job of a batch, and leaves a single question open."""

from agentpost import AgentChannel, AgentRuntime, Mailbox, current_job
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

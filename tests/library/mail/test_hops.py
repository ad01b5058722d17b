"""Loops end: letters count their hops, and past the limit they wake nobody."""

import anyio
import pytest

from agentpost import AgentChannel, AgentRuntime, Mailbox, PostOffice
from tests.library.support import LONG, assert_quiet, letters


def hops(receipt):
    return Mailbox(receipt.sender).read(receipt.message_id).hops


def test_a_turn_that_mail_started_counts_one_more_and_a_humans_starts_again(alice, bob):
    with AgentRuntime("bob") as runtime:
        assert hops(alice.message("bob", "Start")) == 0
        runtime.get(LONG)
        with runtime.turn():
            assert hops(bob.message("carol", "Forwarded")) == 1
        with runtime.turn():
            assert hops(bob.message("carol", "My own idea")) == 0
        alice.message("bob", "Again")
        runtime.get(LONG)
        with runtime.turn(started_by=()):
            assert hops(bob.message("carol", "A human asked")) == 0


def test_a_ring_of_forwarders_stops_at_the_limit_keeps_its_mail_and_says_why(alice, eventually):
    PostOffice().configure(hop_limit=10)
    receipts = []

    def forwarder(name, successor):
        def on_mail(notice):
            for envelope in notice:
                body = Mailbox(name).claim(envelope.message_id).body
                receipts.append(AgentChannel(name).message(successor, body))

        return AgentRuntime(name, on_mail=on_mail)

    with forwarder("alice", "bob"), forwarder("bob", "carol"), forwarder("carol", "alice") as last:
        alice.message("bob", "Pass it on")
        eventually(lambda: len(receipts) == 11)
        assert PostOffice().backlog("alice").held == 1
        (held,) = letters("alice")
        reason = last.channel.trace(held.message_id).recipients[0].reason
    (delivery,) = max(receipts, key=hops).deliveries
    assert (len(receipts), held.hops, delivery.state, delivery.notify) == (11, 11, "queued", "silent")
    assert "wake held" in delivery.reason
    assert "wake held" in reason


def test_ringing_again_does_not_get_past_the_limit(alice, bob):
    PostOffice().configure(hop_limit=0)
    with AgentRuntime("alice") as runtime:
        held = bob.reply(alice.question("bob", "Why?").message_id, "Because.")
        bob.notify("alice", held.message_id)
        assert_quiet(runtime)


def test_a_review_of_20_rounds_finishes(alice):
    with AgentRuntime("alice") as author, AgentRuntime("bob") as reviewer:
        alice.message("bob", "Round 1")
        for runtime in [reviewer, author] * 20:
            (envelope,) = runtime.get(LONG)
            with runtime.turn():
                receipt = runtime.channel.reply(envelope.message_id, "Next round")
    assert (hops(receipt), receipt.deliveries[0].state) == (40, "live")


@pytest.mark.anyio
async def test_a_reviewer_that_serves_many_separate_requests_is_never_held(alice):
    PostOffice().configure(hop_limit=2)
    async with anyio.create_task_group() as tasks, AgentRuntime("bob") as reviewer:
        tasks.start_soon(reviewer.serve, lambda letter: "Fine")
        answers = [(await alice.ask_async("bob", "Review?", timeout=LONG)).answer for _ in range(10)]
    assert [answer.hops for answer in answers] == [1] * 10

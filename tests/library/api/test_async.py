"""The async calls under asyncio and Trio: they leave the loop free, and cancelling them loses nothing."""

import asyncio
from contextlib import suppress

import anyio
import pytest

from agentpost import AgentRuntime, Mailbox
from tests.library.support import BRIEFLY, LONG, before_disk_call, ids, refused

pytestmark = pytest.mark.anyio

# Cancellation is tried after each of these delays, so that it meets a call at different stages.
DELAYS = [0, *(0.00005 * 1.4**power for power in range(15))]


async def by_scope(call, delay):
    with anyio.move_on_after(delay):
        return await call()


async def by_task_cancel(call, delay):
    task = asyncio.ensure_future(call())
    await asyncio.sleep(delay)
    task.cancel()
    with suppress(asyncio.CancelledError):
        return await task


async def by_wait_for(call, delay):
    with suppress(TimeoutError):
        return await asyncio.wait_for(call(), delay)


each_way_to_cancel = pytest.mark.parametrize(
    ("anyio_backend", "cancel"),
    [("asyncio", by_scope), ("trio", by_scope), ("asyncio", by_task_cancel), ("asyncio", by_wait_for)],
)


async def test_a_question_and_its_answer_on_one_loop(alice):
    async def answer():
        (envelope,) = await bob.get_async(LONG)
        letter = await bob.mailbox.claim_async(envelope.message_id)
        await bob.channel.reply_async(letter.message_id, letter.body.upper())

    async with AgentRuntime("bob") as bob, anyio.create_task_group() as tasks:
        tasks.start_soon(answer)
        assert (await alice.ask_async("bob", "why?", timeout=LONG)).answer.body == "WHY?"


async def test_errors_and_timeouts_come_out_plain(alice):
    with refused("unknown_recipient"):
        await alice.message_async("bbo", "Hello")
    with refused("unknown_recipient"):
        await alice.ask_async("bbo", "Hello")
    async with AgentRuntime("bob") as bob:
        with pytest.raises(TimeoutError):
            await bob.get_async(timeout=0.01)
    question = await alice.question_async("bob", "Why?")
    assert (await alice.wait_async(question.message_id, timeout=0.01)).pending == ("bob",)


async def test_no_async_call_syncs_or_renames_on_the_loop(alice):
    on_the_loop = []
    with before_disk_call(0, lambda: on_the_loop.append(True), {"fsync", "rename", "link", "mkdir"}):
        async with AgentRuntime("bob") as bob:
            question = await alice.question_async("bob", "Why?")
            await bob.get_async(LONG)
            await bob.mailbox.claim_async(question.message_id)
            await bob.channel.reply_async(question.message_id, "Because.")
            await alice.wait_async(question.message_id, LONG)
    assert not on_the_loop


async def test_async_for_gives_one_envelope_at_a_time_and_ends_on_close(alice):
    sent = ids(alice.message("bob", str(number)) for number in range(4))
    seen = []
    async with AgentRuntime("bob") as bob:
        async for envelope in bob:
            seen.append(envelope.message_id)
            if len(seen) == 1:
                await bob.mailbox.claim_async(sent[1])
            if len(seen) == 3:
                bob.close()
    assert seen == [sent[0], *sent[2:]]


async def test_leaving_async_for_loses_none_of_the_batch(alice):
    sent = ids(alice.message("bob", str(number)) for number in range(3))
    async with AgentRuntime("bob") as bob:
        await anext(bob)
        assert ids(await bob.get_async(LONG)) == sent[1:]


async def test_closing_releases_every_waiter(directory):
    async def wait():
        with refused("runtime_closed"):
            await bob.get_async()

    with anyio.fail_after(LONG):
        async with anyio.create_task_group() as tasks, AgentRuntime("bob") as bob:
            for _ in range(3):
                tasks.start_soon(wait)
            await anyio.sleep(BRIEFLY)


async def test_several_waiters_share_the_notices(alice):
    seen = []

    async def listen():
        async for envelope in bob:
            seen.append(envelope.message_id)
            if len(seen) == 20:
                bob.close()

    with anyio.fail_after(LONG):
        async with AgentRuntime("bob") as bob, anyio.create_task_group() as tasks:
            for _ in range(3):
                tasks.start_soon(listen)
            sent = [await alice.message_async("bob", "Hello") for _ in range(20)]
    assert sorted(seen) == sorted(ids(sent))


@each_way_to_cancel
async def test_a_cancelled_get_loses_no_notice(alice, cancel):
    async with AgentRuntime("bob") as bob:
        for delay in DELAYS:
            sent = alice.message("bob", "Hello").message_id
            notice = await cancel(bob.get_async, delay) or await bob.get_async(LONG)
            assert ids(notice) == [sent]


@each_way_to_cancel
async def test_a_cancelled_claim_leaves_the_letter_unread(alice, cancel):
    mailbox = Mailbox("bob")
    for delay in DELAYS:
        sent = alice.message("bob", "Hello").message_id
        letter = await cancel(lambda sent=sent: mailbox.claim_async(sent), delay)
        assert mailbox.read(sent).state == ("read" if letter else "unread")


@each_way_to_cancel
async def test_a_cancelled_wait_leaves_the_answer_to_be_announced(alice, bob, cancel):
    async with AgentRuntime("alice") as runtime:
        for delay in DELAYS:
            question = alice.question("bob", "Why?").message_id
            answer = bob.reply(question, "Because.").message_id
            panel = await cancel(lambda question=question: alice.wait_async(question), delay)
            assert ids([panel.answer] if panel else await runtime.get_async(LONG)) == [answer]


@each_way_to_cancel
async def test_a_cancelled_start_leaves_the_mailbox_free(directory, cancel):
    async def run():
        async with AgentRuntime("bob"):
            await anyio.sleep_forever()

    for delay in DELAYS:
        await cancel(run, delay)
        assert not directory.presence("bob").is_live

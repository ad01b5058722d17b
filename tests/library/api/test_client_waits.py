"""What a hub does with the answers that a client's wait claimed, when that client is cancelled."""

import asyncio
from functools import partial

import attrs
import pytest

from agentpost import Mailbox
from agentpost._calls.waits import ClientWaits
from agentpost._remote.values import encode


async def pass_turns(count):
    for _ in range(count):
        await asyncio.sleep(0)


@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_an_abandoned_wait_ends_only_when_its_answer_is_unread_again(alice, bob, root, monkeypatch):
    async def wait_and_lose_the_client():
        panel = await alice.wait_async(question)
        call.cancel()
        return panel

    async def release_when_allowed(mailbox, message_id):
        has_begun.set()
        await may_release.wait()
        mailbox.release(message_id)

    question = alice.question("bob", "Why?").message_id
    bob.reply(question, "Because.")
    waits, key = ClientWaits(str(root)), ("holder", "call")
    has_begun, may_release = asyncio.Event(), asyncio.Event()
    monkeypatch.setattr(Mailbox, "release_async", release_when_allowed)
    call = asyncio.create_task(waits.run(key, "alice", wait_and_lose_the_client))
    await has_begun.wait()
    asyncio.get_running_loop().call_soon(may_release.set)
    await waits.abandon(key, "alice")
    assert Mailbox("alice").count() == 1
    await asyncio.wait([call])


@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_a_cancelled_wait_gives_back_nothing_that_its_repeat_delivers(alice, bob, root):
    async def wait_for_ever():
        has_begun.set()
        try:
            await asyncio.Event().wait()
        finally:
            await pass_turns(5)  # A real wait also takes a while to end.

    async def find_it_answered():
        return attrs.evolve(panel, claimed=())

    question = alice.question("bob", "Why?").message_id
    bob.reply(question, "Because.")
    panel, has_begun = alice.wait(question), asyncio.Event()
    waits, key = ClientWaits(str(root)), ("holder", "call")
    await waits.run(key, "alice", partial(asyncio.sleep, 0, panel))  # The client never gets this response.
    second = asyncio.create_task(waits.run(key, "alice", wait_for_ever))
    await has_begun.wait()
    third = asyncio.create_task(waits.run(key, "alice", find_it_answered))
    await pass_turns(1)
    second.cancel()
    await asyncio.wait([second, third])
    assert third.result() == encode(panel) and Mailbox("alice").count() == 0

"""What a hub does with the answers that a client's wait claimed, when that client is cancelled."""

import asyncio

import pytest

from agentpost import Mailbox
from agentpost._calls.waits import ClientWaits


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

"""The `on_mail` callback: its order, its retries, and giving up."""

import queue
import threading

import anyio
import pytest

from agentpost import AgentRuntime, CallbackFailed
from tests.library.support import LONG, bodies, ids, in_background, process, refused


def test_a_notice_is_retried_before_any_later_one(alice):
    calls, later = queue.Queue(), []

    def on_mail(notice):
        is_first_call = not later
        if is_first_call:
            later.append(alice.message("bob", "Second").message_id)
        calls.put(ids(notice))
        if is_first_call:
            raise ConnectionError

    first = alice.message("bob", "First").message_id
    with AgentRuntime("bob", on_mail=on_mail):
        assert [calls.get(timeout=LONG) for _ in range(3)] == [[first], [first], later]


def test_giving_up_is_reported_and_the_letter_is_announced_again_after_a_restart(alice):
    attempts = []

    def on_mail(notice):
        attempts.append(notice)
        raise ConnectionError("The host is down")

    sent = alice.message("bob", "Hello")
    with (
        refused("callback_failed", sent.token, "The host is down"),
        AgentRuntime("bob", on_mail=on_mail, attempts=3) as runtime,
    ):
        while True:
            runtime.get(LONG)
    assert len(attempts) == 3
    with AgentRuntime("bob") as runtime:
        assert ids(runtime.get(timeout=0)) == [sent.message_id]


def test_later_mail_is_still_handed_over_and_closing_raises_the_failure(alice):
    calls = queue.Queue()

    def on_mail(notice):
        calls.put(notice)
        if notice[0].subject == "Bad":
            raise ConnectionError

    with pytest.raises(CallbackFailed), AgentRuntime("bob", on_mail=on_mail, attempts=1):
        for subject in ("Bad", "Good"):
            alice.message("bob", "Hello", subject=subject)
            assert calls.get(timeout=LONG)[0].subject == subject


def test_a_process_that_dies_before_it_claims_leaves_the_letter_unread(alice):
    with process("""
        with AgentRuntime("bob", on_mail=lambda notice: os._exit(9)):
            print("ready")
            sys.stdin.read()
    """) as doomed:
        alice.message("bob", "Hello")
        assert doomed.wait(LONG) == 9
    assert bodies("bob") == ["Hello"]


def test_a_callback_may_close_its_runtime(alice):
    closed = threading.Event()
    runtime = AgentRuntime("bob", on_mail=lambda notice: (runtime.close(), closed.set()))
    with runtime:
        alice.message("bob", "Stop")
        assert closed.wait(LONG)


def test_an_async_callback_needs_async_with(directory):
    with refused("invalid_input", "async with"):
        AgentRuntime("bob", on_mail=anyio.sleep).start()


@pytest.mark.anyio
async def test_an_async_callback_runs_on_the_loop(alice):
    threads, called = [], anyio.Event()

    async def on_mail(notice):
        threads.append(threading.current_thread())
        called.set()

    async with AgentRuntime("bob", on_mail=on_mail):
        await alice.message_async("bob", "Hello")
        with anyio.fail_after(LONG):
            await called.wait()
    assert threads == [threading.current_thread()]


@pytest.mark.parametrize("ending", ["it closes the runtime", "the owner is cancelled"])
def test_an_async_callback_does_not_block_the_end(alice, directory, anyio_backend, ending):
    async def main():
        async def on_mail(notice):
            if ending == "it closes the runtime":
                runtime.close()
                scope.cancel()
            else:
                scope.cancel()
                await anyio.sleep_forever()

        with anyio.CancelScope() as scope:
            async with AgentRuntime("bob", on_mail=on_mail) as runtime:
                await alice.message_async("bob", "Hello")
                await anyio.sleep_forever()

    # On a thread, so that a deadlock fails this test and no other.
    in_background(anyio.run, main, backend=anyio_backend).result(LONG)
    assert not directory.presence("bob").is_live

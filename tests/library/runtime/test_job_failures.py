"""Retries, timeouts and cancellation of served letters."""

import queue
import time

import anyio
import pytest

from agentpost import AgentRuntime, Mailbox, Retry, current_job
from tests.library.support import LONG, bodies, refused


def stoppable(kind, events):
    """Return a handler that runs until it is cancelled, and says when it starts and stops."""

    def on_a_thread(letter):
        events.put("started")
        while not current_job().cancelled:
            time.sleep(0.01)
        events.put("stopped")
        return "Too late"

    async def on_the_loop(letter):
        events.put("started")
        try:
            await anyio.sleep_forever()
        finally:
            events.put("stopped")

    return on_a_thread if kind == "sync" else on_the_loop


each_kind = pytest.mark.parametrize("kind", ["sync", "async"])


def test_the_last_failure_is_reported_and_a_retry_by_command_starts_afresh(alice, cli, eventually):
    attempts = []

    def handler(letter):
        attempts.append(current_job().attempt)
        raise Retry(after=0) if len(attempts) == 1 else KeyError("table")

    with AgentRuntime("bob").serve_in_background(handler, retries=1):
        error = alice.ask("bob", "Work", timeout=LONG).errors["bob"]
        assert (error.metadata["exception"], error.metadata["attempts"]) == ("KeyError", "2")
        eventually(Mailbox("bob").failed)
        assert "KeyError on attempt 2" in cli("failed", "bob", "--retry").stdout
        eventually(lambda: attempts == [1, 2, 1, 2])


def test_the_pause_and_the_count_survive_a_restart(alice, clock, eventually):
    def handler(letter):
        if current_job().attempt == 1:
            raise Retry(after="1h")
        return f"Attempt {current_job().attempt}"

    question = alice.question("bob", "Work").message_id
    with AgentRuntime("bob").serve_in_background(handler, retries=1):
        eventually(lambda: Mailbox("bob").count("delayed"))
    assert "attempt 1 failed" in alice.trace(question).recipients[0].reason
    with AgentRuntime("bob", shared=True).serve_in_background(handler, retries=1):
        assert alice.wait(question, 0.2).pending == ("bob",)
        clock.advance("1h")
        assert alice.wait(question, LONG).answer.body == "Attempt 2"


@each_kind
def test_a_timeout_fails_the_attempt(alice, kind):
    for seconds in (0.05, 1, 10):  # On a busy machine, a short time is up before the handler has begun.
        events = queue.Queue()
        with AgentRuntime("bob").serve_in_background(stoppable(kind, events), timeout=seconds):
            error = alice.ask("bob", "Work", timeout=LONG).errors["bob"]
        assert error.metadata["exception"] == "TimeoutError"
        if not events.empty():
            break
    assert [events.get(timeout=LONG) for _ in range(2)] == ["started", "stopped"]


@each_kind
@pytest.mark.parametrize(
    ("cause", "state"), [("retract", "read"), ("expire", "expired"), ("close", "unread")]
)
def test_a_handler_is_stopped_and_its_result_dropped(alice, clock, kind, cause, state):
    events = queue.Queue()
    with AgentRuntime("bob").serve_in_background(stoppable(kind, events), retries=2) as runtime:
        question = alice.question("bob", "Work", expires="1h").message_id
        assert events.get(timeout=LONG) == "started"
        if cause == "retract":
            alice.retract(question)
        elif cause == "expire":
            clock.advance("2h")
        else:
            runtime.close(timeout=0.05)
        assert events.get(timeout=LONG) == "stopped"
    assert (Mailbox("bob").read(question).state, bodies("alice"), Mailbox("bob").failed()) == (state, [], ())


@pytest.mark.parametrize(
    ("handler", "options"),
    [("x", {}), (print, {"retries": -1}), (print, {"timeout": 0}), (print, {"timeout": "x"})],
)
def test_bad_options_are_refused_before_the_start(directory, handler, options):
    with refused("invalid_input"):
        AgentRuntime("bob").serve_in_background(handler, **options)
    assert not directory.presence("bob").is_live


def test_there_is_no_job_outside_a_handler():
    with refused("invalid_input", "handler"):
        current_job()

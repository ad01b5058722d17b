"""The results of quick jobs go out together, and nobody can tell except by the speed."""

import errno
import os
import threading
from contextvars import ContextVar
from functools import partial

import anyio
import pytest

from agentpost import AgentChannel, AgentRuntime, Mailbox, current_job
from agentpost._runtime import job_rounds
from agentpost._store import files
from tests.library.support import LONG, bodies, crashes, may_fork

NUMBERS = [str(number) for number in range(6)]


@pytest.fixture(autouse=True)
def every_job_is_quick(monkeypatch):
    """A loaded machine must not decide whether there is a round."""
    monkeypatch.setattr(job_rounds, "_QUICK_SECONDS", 0.2)
    monkeypatch.setattr(job_rounds, "_LONGEST_WAIT_SECONDS", 0.5)


@pytest.fixture(params=["sync", "async", "with a timeout"])
def serve(request):
    def start(handler, **options):
        async def blocking_the_loop(letter):
            return handler(letter)

        chosen = blocking_the_loop if request.param == "async" else handler
        timeout = LONG if request.param == "with a timeout" else None
        return AgentRuntime("bob", **options).serve_in_background(chosen, timeout=timeout)

    return start


@pytest.mark.parametrize("shared", [False, True])
def test_a_backlog_shares_its_syncs(alice, serve, monkeypatch, shared):
    synced, write_out = [], files.write_out
    with alice.ask_many("bob", map(str, range(40)), timeout=LONG) as batch:
        monkeypatch.setattr(
            files, "write_out", lambda file, path: synced.append(path) or write_out(file, path)
        )
        with serve(lambda letter: letter.body, shared=shared):
            assert [panel.answer.body for panel in batch.results()] == list(map(str, range(40)))
    assert 0 < sum(path.endswith("/alice/unread") for path in synced) < 10
    assert len(bodies("bob", "read")) == 40


def test_a_slow_job_holds_back_no_result_and_no_letter(alice, serve):
    go_on = threading.Event()
    sent = [alice.question("bob", body).message_id for body in NUMBERS]
    with serve(lambda letter: letter.body if letter.body != "2" or go_on.wait(LONG) else None):
        assert [alice.wait(each, LONG).answer.body for each in sent[:2]] == ["0", "1"]
        assert bodies("bob") == ["3", "4", "5"]
        alice.retract(sent[3])
        go_on.set()
        assert alice.wait(sent[5], LONG).complete
    assert bodies("bob", "sent") == ["0", "1", "2", "4", "5"]


def test_each_result_is_as_its_handler_returned_it(alice, serve):
    reused, seen = {}, ContextVar("seen", default=None)

    def handler(letter):
        reused.update(body=letter.body, job=current_job().letter.body, leaked=seen.get())
        seen.set(letter.body)
        return reused

    with alice.ask_many("bob", NUMBERS, timeout=LONG) as batch, serve(handler):
        results = [panel.answer.data for panel in batch.results()]
    assert results == [{"body": each, "job": each, "leaked": None} for each in NUMBERS]


def test_each_reply_has_the_trace_of_its_own_letter(alice, serve, monkeypatch):
    traces, sent = [f"00-{'a' * 32}-{'b' * 16}-01", "", f"00-{'c' * 32}-{'d' * 16}-01", ""], []
    for trace in traces:
        monkeypatch.setenv("TRACEPARENT", trace)
        sent.append(alice.question("bob", "Why?").message_id)
    with serve(lambda letter: str(1 / 0) if letter.message_id == sent[3] else "Because."):
        replies = [alice.wait(each, LONG).responses[0] for each in sent]
    assert [each.hops for each in replies] == [1] * 4
    assert [each.traceparent[:35] for each in replies[::2]] == [each[:35] for each in traces[::2]]
    assert not any(each.traceparent[3:35] in ("a" * 32, "c" * 32) for each in replies[1::2])


def test_a_failure_or_a_refusal_spoils_no_neighbour(alice, serve, directory, root):
    secret = directory.issue_token("carol")

    def handler(letter):
        return {"1": lambda: 1 / 0, "3": lambda: secret}.get(letter.body, lambda: letter.body)()

    with alice.ask_many("bob", NUMBERS, timeout=LONG) as batch, serve(handler):
        replies = [panel.responses[0] for panel in batch.results()]
    expected = ["0", "ZeroDivisionError", "2", "SecretDetected", "4", "5"]
    assert [each.metadata.get("exception", each.body) for each in replies] == expected
    assert len(Mailbox("bob").failed()) == 2
    assert len((root / "audit.log").read_text().splitlines()) == 1


@pytest.mark.parametrize("failing", ["/outbox", "/serving/"])
def test_a_passing_fault_repeats_no_job_and_no_reply(alice, serve, monkeypatch, failing):
    handled, faults = [], [OSError(errno.ENOSPC, "Full")]

    def fail_once(call):
        def failing_call(*arguments):
            path = str(arguments[-1 if call is write_out else 0]).replace("\\", "/")
            if faults and len(handled) > 1 and failing in path:
                raise faults.pop()
            return call(*arguments)

        return failing_call

    write_out = files.write_out
    with alice.ask_many("bob", NUMBERS, timeout=LONG) as batch:
        monkeypatch.setattr(files, "write_out", fail_once(write_out))
        monkeypatch.setattr(files, "move", fail_once(files.move))
        with serve(lambda letter: handled.append(letter.body) or letter.body):
            assert all(panel.complete for panel in batch.results())
            assert alice.ask("bob", "6", timeout=LONG).complete
    assert (faults, handled, bodies("bob", "sent")) == ([], [*NUMBERS, "6"], [*NUMBERS, "6"])


@pytest.mark.anyio
@pytest.mark.parametrize("is_async", [False, True])
async def test_cancelling_sends_the_results_so_far(alice, is_async):
    is_stuck, go_on = threading.Event(), threading.Event()

    async def never_end():
        is_stuck.set()
        await anyio.sleep_forever()

    def handler(letter):
        if letter.body == "3":
            return never_end() if is_async else is_stuck.set() or go_on.wait(LONG)
        return letter.body

    for body in NUMBERS:
        alice.question("bob", body)
    async with AgentRuntime("bob") as runtime, anyio.create_task_group() as tasks:
        tasks.start_soon(runtime.serve, handler)
        await anyio.to_thread.run_sync(is_stuck.wait, LONG)
        tasks.cancel_scope.cancel()
    go_on.set()
    assert (bodies("alice"), bodies("bob")) == (NUMBERS[:3], NUMBERS[3:])


def test_a_letter_whose_claim_a_power_cut_undid_stays_retracted(alice, root):
    letter = Mailbox("bob").claim(alice.question("bob", "Never mind").message_id)
    alice.retract(letter.message_id)
    os.rename(letter.path, root / f"agents/bob/unread/{letter.token}.md")
    with AgentRuntime("bob").serve_in_background(lambda letter: letter.body):
        assert alice.ask("bob", "Hello", timeout=LONG).complete
    assert bodies("bob", "sent") == ["Hello"]


@may_fork
def test_a_worker_that_is_killed_at_any_step_of_a_round_answers_each_letter_once(alice, root):
    questions = [alice.question("bob", body).message_id for body in "12"]

    def serve_until_answered(office):
        with AgentRuntime("bob", root=office).serve_in_background(lambda letter: letter.body):
            wait = partial(AgentChannel("alice", root=office).wait, timeout=LONG)
            assert all(wait(each).complete for each in questions)

    for office in crashes(root, serve_until_answered, {"rename"}):
        serve_until_answered(office)
        assert sorted(bodies("bob", "sent", office)) == sorted(bodies("bob", "read", office)) == ["1", "2"]

"""A worker outlives whatever a handler returns or raises, and rests while it may not take its backlog."""

import dataclasses
import time

import pytest

from agentpost import AgentRuntime, Mailbox, PostOffice, Reply, Retry
from agentpost._runtime.job_taking import JobTaker
from tests.library.support import LONG


@dataclasses.dataclass
class Unfinished:
    total: int = dataclasses.field(init=False)


class Unprintable(Exception):
    def __str__(self):
        return self.response.text


@pytest.mark.parametrize(
    ("result", "cause"),
    [([Unfinished()], "data[0] could not be read (AttributeError"), ({"n": 10**5000}, "data.n has too many")],
    ids=["unset field", "huge number"],
)
def test_a_result_that_cannot_be_converted_fails_only_its_job(alice, result, cause):
    with AgentRuntime("bob").serve_in_background(lambda letter: result if letter.body == "bad" else "Fine"):
        assert cause in alice.ask("bob", "bad", timeout=LONG).errors["bob"].body
        assert alice.ask("bob", "good", timeout=LONG).answer.body == "Fine"


def test_an_exception_that_cannot_be_printed_fails_only_its_job(alice):
    def handler(letter):
        raise Unprintable

    with AgentRuntime("bob").serve_in_background(handler):
        assert alice.ask("bob", "Work", timeout=LONG).errors["bob"].body == "Unprintable"


def test_a_job_and_its_reply_have_room_for_all_of_their_own_metadata(alice):
    full = {str(number): "x" for number in range(20)}
    with (
        AgentRuntime("bob").serve_in_background(lambda letter: Reply("Done", metadata=letter.metadata)),
        alice.ask_many("bob", ["Work"], metadata=full, timeout=LONG) as batch,
    ):
        assert batch.results()[0].answer.metadata == full | {"agentpost": "result"}


def test_a_paused_pool_with_a_backlog_sleeps(alice, monkeypatch, eventually):
    looks, take = [], JobTaker.take
    monkeypatch.setattr(JobTaker, "take", lambda taker: looks.append(1) or take(taker))
    for body in "123":
        alice.message("bob", body)

    def handler(letter):
        if letter.body == "1":
            PostOffice().pause("bob")

    with AgentRuntime("bob", shared=True).serve_in_background(handler):
        eventually(lambda: Mailbox("bob").count() == 2)
        time.sleep(0.5)
        assert len(looks) < 30
        PostOffice().resume("bob")
        eventually(lambda: not Mailbox("bob").count())


def test_a_task_group_does_not_hide_why_a_job_failed(alice):
    def handler(letter):
        retry = Retry("Busy.")
        retry.__cause__ = OSError("429")
        raise ExceptionGroup("tasks", [retry])

    with AgentRuntime("bob").serve_in_background(handler):
        error = alice.ask("bob", "Work", timeout=LONG).errors["bob"]
    assert (error.metadata["exception"], error.body) == ("Retry", "Retry: Busy.\nCaused by OSError: 429")

"""What a sender learns of a job that was left, asked for a retry, or failed in a task group."""

from datetime import UTC, datetime

import anyio
import pytest

from agentpost import AgentRuntime, InvalidInput, Mailbox, NoAnswer, Retry
from tests.library.support import LONG


def test_a_job_that_was_left_says_that_it_may_have_been_retracted(alice):
    with alice.ask_many("bob", ["Work"]) as batch:
        pass
    with pytest.raises(NoAnswer, match="retracted"):
        _ = batch.results()[0].answer


@pytest.mark.parametrize(
    "header",
    ["Tue, 06 Nov 2040 08:49:37 GMT", "Tuesday, 06-Nov-40 08:49:37 GMT", "Tue Nov  6 08:49:37 2040", "60"],
)
def test_retry_takes_each_form_of_a_retry_after_header(clock, header):
    clock.set(datetime(2040, 11, 6, 8, 48, 37, tzinfo=UTC))
    assert round(Retry(after=header).after, -1) == 60


def test_retry_refuses_other_words():
    with pytest.raises(InvalidInput, match="'soon' is not a valid time"):
        Retry(after="soon")


def in_tasks(*errors):
    async def fail(error):
        raise error

    async def handler(letter):
        async with anyio.create_task_group() as tasks:
            for error in errors:
                tasks.start_soon(fail, error)

    return handler


def rate_limited(letter):
    try:
        raise ConnectionError("429")
    except ConnectionError as error:
        raise Retry("Busy.", after=0) from error


@pytest.mark.parametrize(
    ("handler", "name", "body"),
    [
        (rate_limited, "Retry", "Retry: Busy.\nCaused by ConnectionError: 429"),
        (in_tasks(ValueError("no rows")), "ValueError", "ValueError: no rows"),
        (
            in_tasks(ValueError("no rows"), TimeoutError()),
            "ExceptionGroup",
            "ValueError: no rows\nTimeoutError",
        ),
    ],
)
def test_an_error_reply_names_the_real_cause(alice, handler, name, body):
    with AgentRuntime("bob").serve_in_background(handler):
        error = alice.ask("bob", "Work", timeout=LONG).errors["bob"]
    assert (error.metadata["exception"], error.body) == (name, body)


def test_a_retry_in_a_task_group_keeps_its_pause(alice, clock, eventually):
    with AgentRuntime("bob").serve_in_background(in_tasks(Retry(after=0), Retry(after="1h")), retries=1):
        alice.question("bob", "Work")
        eventually(lambda: Mailbox("bob").list("delayed"))
    clock.advance("59m")
    assert Mailbox("bob").count() == 0
    clock.advance("2m")
    assert Mailbox("bob").count() == 1

"""A test can move the time by which the office decides."""

from datetime import UTC, datetime, timedelta

import pytest

from agentpost import AgentRuntime, InvalidInput, Mailbox, PostOffice
from agentpost.testing import Clock
from tests.library.support import CLOCK_STEP, LONG, in_background


def test_a_letter_expires_when_the_clock_passes_its_lifetime(alice, clock):
    alice.message("bob", "Lunch?", expires="1h")
    clock.advance("59m")
    assert len(Mailbox("bob").list()) == 1
    clock.advance(timedelta(minutes=2))
    assert len(Mailbox("bob").list()) == 0


def test_a_letter_bears_the_time_that_was_set(alice, clock):
    clock.set(datetime(2040, 5, 1, tzinfo=UTC))
    sent = alice.message("bob", "Hello")
    assert Mailbox("bob").read(sent.message_id).date.year == 2040


def test_a_wait_that_has_begun_ends_when_the_clock_passes_the_deadline(alice, clock):
    panel = alice.ask("bob,carol", "Ship it?", deadline="1d", on_sent=lambda _: clock.advance("2d"))
    assert panel.pending == ("bob", "carol")


def test_a_sleeping_runtime_notices_that_a_deadline_has_passed(alice, clock):
    with AgentRuntime("alice") as runtime:
        asked = alice.question("bob", "Ship it?", deadline="1d")
        with pytest.raises(TimeoutError):
            runtime.get(timeout=0.05)
        waiting = in_background(runtime.get, LONG)
        clock.advance("2d")
        assert waiting.result(LONG).missing == {asked.message_id: ("bob",)}


def test_retention_follows_the_clock(alice, clock):
    Mailbox("bob").claim(alice.message("bob", "Old news").message_id)
    PostOffice().configure(retention_days=30)
    assert PostOffice().purge().letters == 0
    clock.advance("31d")
    assert PostOffice().purge().letters == 1


def test_the_clock_is_put_back():
    with Clock() as clock:
        clock.advance("400d")
    assert clock.now() <= datetime.now(UTC) + CLOCK_STEP
    with pytest.raises(InvalidInput, match="inside `with"):
        clock.advance(1)


@pytest.mark.parametrize("step", [-1, "soon", float("inf"), float("nan")])
def test_a_bad_step_moves_nothing(clock, step):
    with pytest.raises(InvalidInput):
        clock.advance(step)
    assert clock.now() <= datetime.now(UTC) + CLOCK_STEP


def test_a_setting_in_seconds_takes_a_duration(directory):
    settings = PostOffice().configure(stale_after_seconds=timedelta(hours=1), group_deadline_seconds="2m")
    assert (settings.stale_after_seconds, settings.group_deadline_seconds) == (3600, 120)

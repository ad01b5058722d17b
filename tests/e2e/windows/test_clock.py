"""The time of day comes from a call of our own on Windows, whose usual clock moves in steps of 16 ms."""

import time

from agentpost._store.system.clock import unix_nanoseconds

STEP = 16_000_000


def test_it_agrees_with_the_usual_clock_to_within_one_step():
    before, precise, after = time.time_ns(), unix_nanoseconds(), time.time_ns()
    assert before - STEP <= precise <= after + 2 * STEP

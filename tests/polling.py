"""Tests wait for conditions, never for a guessed time."""

import time


def until(condition, limit=30):
    """Wait until a condition is true, and return its value. The limit only ends a test that has failed."""
    deadline = time.monotonic() + limit
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value

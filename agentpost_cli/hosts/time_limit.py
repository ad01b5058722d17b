"""Giving up on a call that blocks. Windows can neither interrupt one, nor `select` on a pipe."""

import _thread  # Importing `threading` would slow a quiet hook.
from collections.abc import Callable


def ends_within(seconds: float, call: Callable[[], object]) -> bool:
    """Raise what the call raises. One that is given up runs on, so the process should end soon after."""
    running = _thread.allocate_lock()
    failures: list[BaseException] = []

    def run() -> None:
        try:
            call()
        except BaseException as error:
            failures.append(error)
        running.release()

    running.acquire()
    _thread.start_new_thread(run, ())
    has_ended = running.acquire(timeout=seconds)
    if failures:
        raise failures[0]
    return has_ended

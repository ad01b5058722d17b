"""Who runs retention when a send finds it due: a thread of this process, unless a program says otherwise."""

from collections.abc import Callable

starter: Callable[[str], object] | None = None


def start_retention_with(start: Callable[[str], object] | None) -> None:
    """For a program that must not wait for a thread at its exit. None brings the thread back.

    A send that finds retention due calls `start` with the office's root. It should return at once, and
    have another process call `PostOffice(root).purge()`. If no run has ended or is under way a minute
    later, the next send does the work itself.
    """
    global starter
    starter = start

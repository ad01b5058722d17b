"""Other processes, as psutil shows them. It is slow to import, so it loads at the first question."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

TYPE_CHECKING = False  # Every hook imports this module.
if TYPE_CHECKING:
    from psutil import Process


def is_running(pid: int) -> bool:
    """Say whether a process of this user's has this id. One that a sandbox hides counts as running."""
    if sys.platform == "win32":  # There `os.kill` would send Ctrl-C.
        import psutil

        return pid > 0 and psutil.pid_exists(pid)
    try:
        with suppress(PermissionError):  # A sandbox of macOS refuses signals to all that is outside it.
            os.kill(pid, 0)
    except OSError:
        return False
    try:
        with _process(pid) as process:  # Another user's process has merely inherited the number.
            return process.status() != "zombie" and process.uids().real == os.getuid()
    except ProcessLookupError:  # A sandbox may refuse the question.
        return True


def parent_and_command(pid: int) -> tuple[int, list[str]]:
    """Raise `ProcessLookupError` if the process has gone, or is hidden."""
    with _process(pid) as process:
        return _parent(process), process.cmdline()


def parent_and_birth(pid: int) -> tuple[int, str]:
    """The second tells a process from an earlier one that had its number. It raises as its neighbour does."""
    with _process(pid) as process:
        # On macOS `create_time` shifts when the clock is set. The hash is made of the unshifted time.
        return _parent(process), f"{abs(hash(process)):x}"


def _parent(process: "Process") -> int:
    """Windows keeps the number of a parent that has ended, and may have given it to a later process."""
    parent = process.parent()
    return parent.pid if parent else 0


@contextmanager
def _process(pid: int) -> Iterator["Process"]:
    import psutil

    try:
        yield psutil.Process(pid)
    except (psutil.Error, OSError, ValueError) as error:
        raise ProcessLookupError(pid) from error

"""Other processes, as /proc shows them. Hooks ask at every event, and psutil would double their time."""

import os


def is_running(pid: int) -> bool:
    """Say whether a process of this user's has this id. A command in a sandbox cannot tell."""
    try:
        os.kill(pid, 0)
    except OSError:  # A process that we may not signal has merely inherited the number.
        return False
    try:  # A dead process keeps its number until its parent asks after it, which some never do.
        return _status(pid)[:1] != [b"Z"]
    except ProcessLookupError:  # A sandbox may hide /proc.
        return True


def parent_and_command(pid: int) -> tuple[int, list[str]]:
    """Raise `ProcessLookupError` if the process has gone, or is hidden."""
    return int(_status(pid)[1]), os.fsdecode(_read(pid, "cmdline")).removesuffix("\0").split("\0")


def parent_and_birth(pid: int) -> tuple[int, str]:
    """The second tells a process from an earlier one that had its number. It raises as its neighbour does."""
    fields = _status(pid)
    return int(fields[1]), fields[19].decode()


def _status(pid: int) -> list[bytes]:
    return _read(pid, "stat").rpartition(b")")[2].split()


def _read(pid: int, name: str) -> bytes:
    try:
        with open(f"/proc/{pid}/{name}", "rb") as file:
            return file.read()
    except OSError as error:
        raise ProcessLookupError(pid) from error

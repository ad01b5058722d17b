"""When each agent last acted: the time of the empty file `tasks/seen/NAME`. A lost mark harms no mail."""

import os
from contextlib import suppress

from agentpost._core.times import timestamp
from agentpost._store import files, system


def note_activity(root: str, name: str) -> None:
    """Do nothing in an office without a board, where nobody has anything to lose by silence."""
    path, moment = _path(root, name), timestamp()
    with suppress(OSError):
        try:
            system.utime(path, (moment, moment))
        except FileNotFoundError:
            if files.exists(f"{root}/tasks"):
                os.close(files.open_creating(path))
                system.utime(path, (moment, moment))


def last_activity(root: str, name: str) -> float:
    """Return seconds since 1970, which are 0 for an agent without a mark."""
    return (files.signature(_path(root, name)) or (0,))[0] / 1e9


def forget_activity(root: str, name: str) -> None:
    files.remove(_path(root, name))


def _path(root: str, name: str) -> str:
    return f"{root}/tasks/seen/{name}"

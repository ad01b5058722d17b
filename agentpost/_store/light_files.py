"""The paths and the looks at files that a quiet hook shares with the rest of the store.

It imports nothing that takes time, not even `typing`.
"""

import os
import re
import time

from agentpost._store import system

DEFAULT_ROOT = "~/.agentpost"


def chosen_root(root: str | os.PathLike[str] | None) -> str:
    """Return the root as it was written, unchecked."""
    return os.fspath(root or os.environ.get("AGENTPOST_ROOT") or DEFAULT_ROOT)


def user_config_folder() -> str:
    named = os.environ.get("XDG_CONFIG_HOME", "")
    return named if os.path.isabs(named) else os.path.expanduser("~/.config")


def joined_hubs_path() -> str:
    return f"{user_config_folder()}/agentpost/hubs.json"


def session_path(root: str, host: str, shelf: str, name: str) -> str:
    return f"{root}/sessions/{host}/{shelf}/{re.sub(r'[^A-Za-z0-9-]', '_', name[:200]) or '_'}"


def revision(path: str) -> int | None:
    """Return a number that changes with a file or folder, or None while a change could still go unseen."""
    try:
        modified = system.stat(path).st_mtime_ns
    except FileNotFoundError:
        return 0
    return modified if is_settled(modified) else None


def is_settled(modified: int) -> bool:
    """A file that has just changed could change again without its time, in nanoseconds, showing it."""
    clock_tick = 2e9 if modified % 1_000_000_000 == 0 else 5e7
    return abs(time.time_ns() - modified) > clock_tick


def is_locked(path: str) -> bool:
    try:
        descriptor = system.open_file(path, os.O_RDONLY)
    except FileNotFoundError:
        return False
    try:
        return not system.try_lock(descriptor, shared=True)
    finally:
        system.unlock(descriptor)

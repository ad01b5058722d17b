"""The environment that this process imports from, which install.sh deletes once no process needs it."""

import fcntl
import os
import sys
from contextlib import suppress


def is_replaced_by_upgrades() -> bool:
    """Say whether install.sh made this environment."""
    return os.path.dirname(sys.prefix).endswith("/agentpost/environments")


def hold_environment() -> None:
    """Take a shared lock until this process ends. On macOS, `ps` does not show which environment it uses."""
    if is_replaced_by_upgrades():
        with suppress(OSError):  # A command must still run where it cannot lock.
            descriptor = os.open(f"{sys.prefix}/in-use", os.O_RDONLY | os.O_CREAT, 0o644)
            fcntl.flock(descriptor, fcntl.LOCK_SH)

"""Locks on Linux and macOS. A lock belongs to one opening of a file, and ends with its process."""

import fcntl
import os
import sys

assert sys.platform != "win32"

register_at_fork = os.register_at_fork
"""A forked child shares its parent's locks and descriptors, and must let go of them."""


def try_lock(descriptor: int, *, shared: bool = False) -> bool:
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def wait_for_lock(descriptor: int) -> None:
    fcntl.flock(descriptor, fcntl.LOCK_EX)


def unlock(descriptor: int) -> None:
    """Drop the lock, if there is one, and close the file."""
    # Closing alone would leave the lock with any child that another thread forked meanwhile.
    fcntl.flock(descriptor, fcntl.LOCK_UN)
    os.close(descriptor)

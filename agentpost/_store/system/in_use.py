"""A mark that an installer can see for as long as a process lives. Every command imports this."""

import os
import sys


def hold_until_exit(path: str) -> None:
    """Make the file if need be. POSIX then refuses an exclusive lock on it, and Windows its deletion."""
    descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o644)
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_SH)

"""A lock that says to every process that a `serve` handler answers a mailbox's questions."""

import fcntl
import os
from contextlib import suppress

from agentpost._store import files


class ServerMark:
    """The lock is shared, because one runtime may serve more than once. It ends with its process."""

    def __init__(self, adapter_folder: str) -> None:
        self._path = f"{adapter_folder}/server"
        self._descriptor: int | None = None

    def hold(self) -> None:
        """A failure is left for the next call, because mail can still be served on a full disk."""
        if self._descriptor is None:
            with suppress(OSError):
                descriptor = files.open_creating(self._path)
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_SH)
                except BaseException:
                    os.close(descriptor)
                    raise
                self._descriptor = descriptor

    def release(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            files.unlock(descriptor)

    def is_held_by_anybody(self) -> bool:
        try:
            descriptor = os.open(self._path, os.O_RDONLY)
        except FileNotFoundError:
            return False
        try:
            return not files.try_lock(descriptor)
        finally:
            files.unlock(descriptor)

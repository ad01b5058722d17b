"""A lock that says to every process that a `serve` handler answers a mailbox's questions."""

from contextlib import suppress

from agentpost._store import files
from agentpost._store.life_locks import LifeLock, lock_new_file


class ServerMark:
    """Each server has its own file, so that two who test the locks never mistake each other for one."""

    def __init__(self, adapter_folder: str, *, of_responses: bool = False) -> None:
        """The mark `of_responses` adds that the handler takes the answers to the agent's own questions."""
        self._folder = f"{adapter_folder}/servers"
        self._prefix = "responses." if of_responses else ""
        self._lock: LifeLock | None = None

    def hold(self) -> None:
        """A failure is left for the next call, because mail can still be served on a full disk."""
        if self._lock is None:
            with suppress(OSError):
                self._lock = lock_new_file(self._folder, self._prefix)

    def release(self) -> None:
        lock, self._lock = self._lock, None
        if lock:
            lock.release()

    def is_held_by_anybody(self) -> bool:
        names = (name for name in files.names_in(self._folder) if name.startswith(self._prefix))
        return any(files.is_locked(f"{self._folder}/{name}") for name in names)

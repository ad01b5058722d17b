"""The file that says who holds which tasks and locks. Replacing it commits a transaction.

It is all that an edit hook reads, and grows with the work in hand, never with open or finished tasks.
While a transaction is under way, a second line holds what is left to do. Cutting that line off needs no sync.
"""

import os
from contextlib import AbstractContextManager, suppress
from datetime import datetime
from typing import Any, NamedTuple

from agentpost._core.errors import StorageFailed
from agentpost._store import files
from agentpost._store.toml_files import warn_of_damage
from agentpost._tasks.locks import Lock

Record = dict[str, Any]

# Building a value from JSON of the wrong shape raises one of these.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class Waiter(NamedTuple):
    """An agent that wants a letter when all of these paths are free."""

    agent: str
    paths: tuple[str, ...]
    task: str | None


class BoardState:
    def __init__(self, record: Record) -> None:
        self.locks = [
            Lock(str(each["path"]), str(each["owner"]), read_time(each["since"]), each["task"])
            for each in record.get("locks", ())
        ]
        self.claimed: dict[str, str] = dict(record.get("claimed", ()))
        """The owner of each claimed task, by id."""
        self.awaiting_approval: dict[str, str] = dict(record.get("awaiting_approval", ()))
        self.seen = {name: read_time(text) for name, text in record.get("seen", {}).items()}
        """When each holder was last known to be there."""
        self.waiters = [Waiter(name, tuple(paths), task) for name, paths, task in record.get("waiters", ())]
        self.unsaved: list[Record] = list(record.get("unsaved", ()))
        """Tasks that are committed, and may not be in their own files yet."""
        self.unsent: list[Record] = list(record.get("unsent", ()))
        """Letters that are owed, and may not have been sent yet."""

    def can_go_stale(self, lock: Lock) -> bool:
        """An agent that waits for approval has every reason to be silent."""
        return lock.task not in self.awaiting_approval

    def holders(self) -> set[str]:
        """Return the agents that have something to lose by silence."""
        return {*self.claimed.values(), *(lock.owner for lock in self.locks if self.can_go_stale(lock))}

    def lines(self) -> tuple[bytes, bytes]:
        locks = [
            {"path": lock.path, "owner": lock.owner, "since": lock.since.isoformat(), "task": lock.task}
            for lock in self.locks
        ]
        seen = {name: self.seen[name].isoformat() for name in sorted(self.holders() & self.seen.keys())}
        held = {**vars(self), "locks": locks, "seen": seen}
        left_to_do = {key: held.pop(key) for key in ("unsaved", "unsent")}
        return encode(held), encode(left_to_do) if any(left_to_do.values()) else b""


class BoardStateFile:
    def __init__(self, root: str) -> None:
        self.folder = f"{root}/tasks"
        self.path = f"{self.folder}/holdings.json"

    def locked(self) -> AbstractContextManager[int]:
        """Every transaction holds this lock. Readers never take it."""
        return files.locked(f"{self.folder}/.lock")

    def is_lost(self) -> bool:
        return files.exists(f"{self.folder}/active") and not files.exists(self.path)

    def load(self) -> BoardState:
        if files.signature(self.path) is None:
            return BoardState({})
        import json

        held, _, left_to_do = files.read(self.path).partition(b"\n")
        try:
            record = json.loads(held)
            if left_to_do:
                with suppress(
                    ValueError
                ):  # This line is torn only while it is cut off, once its work is done.
                    record |= json.loads(left_to_do)
            return BoardState(record)
        except MALFORMED:
            raise StorageFailed(
                f"{self.path} is damaged, so nobody can tell what is locked. Move it away: the tasks' locks "
                "are then rebuilt from the tasks, and other locks must be taken again."
            ) from None

    def save(self, state: BoardState) -> None:
        files.replace(self.path, b"".join(state.lines()))

    def mark_done(self) -> None:
        """Drop what was left to do. If a power cut brings it back, it is safe to do again."""
        os.truncate(self.path, len(files.read(self.path).partition(b"\n")[0]) + 1)

    def sync(self) -> None:
        files.sync_folder(self.folder)

    def warn_of_delay(self, error: OSError) -> None:
        problem = f"the board's upkeep is held up, and will be tried again. {files.storage_failure(error)}"
        warn_of_damage(self.folder, problem)


def encode(record: Record) -> bytes:
    import json

    return f"{json.dumps(record, ensure_ascii=False)}\n".encode()


def read_time(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.astimezone()

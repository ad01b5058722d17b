"""The file that says who holds which tasks and locks. Replacing it commits a transaction.

An edit hook reads only this. It grows with the work in hand and in the plan, never with finished tasks.
While a transaction is under way, a second line holds what is left to do. Cutting that line off needs no sync.
"""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from datetime import datetime
from typing import Any, NamedTuple

from agentpost._core.errors import StorageFailed
from agentpost._store import files
from agentpost._store.toml_files import warn_of_damage
from agentpost._tasks.locks import Lock
from agentpost._tasks.places import Place, place_fields, place_record, read_places

Record = dict[str, Any]

# Building a value from JSON of the wrong shape raises one of these.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class Waiter(NamedTuple):
    """An agent that wants a letter when all of these places are free."""

    agent: str
    places: tuple[Place, ...]
    task: str | None


class PlanEntry(NamedTuple):
    """An open task that has an assignee or prerequisites."""

    assignee: str | None
    areas: Sequence[Place]
    after: Sequence[str]
    is_waiting: bool
    is_told: bool
    """Whether its assignee has been mailed to start."""


class SentRequest(NamedTuple):
    request: str
    recipient: str
    token: str


class OvertakenLetter(NamedTuple):
    recipient: str
    token: str
    is_heeded: bool
    """Whether it was the recipient's own step that overtook it."""


class BoardState:
    def __init__(self, record: Record) -> None:
        self.locks = [
            Lock(
                **place_fields(each),
                owner=str(each["owner"]),
                since=read_time(each["since"]),
                task=each["task"],
            )
            for each in record.get("locks", ())
        ]
        self.claimed: dict[str, str] = dict(record.get("claimed", ()))
        """The owner of each claimed task, by id."""
        self.awaiting_approval: dict[str, str] = dict(record.get("awaiting_approval", ()))
        self.seen = {name: read_time(text) for name, text in record.get("seen", {}).items()}
        """When each holder was last known to be there."""
        self.waiters = [
            Waiter(name, read_places(places), task) for name, places, task in record.get("waiters", ())
        ]
        self.plan = {
            task: PlanEntry(assignee, read_places(areas), *rest)
            for task, (assignee, areas, *rest) in record.get("plan", {}).items()
        }
        self.lacks_plan = bool(record) and "plan" not in record
        """The file is from format 1, which kept no plan."""
        self.requests = {
            task: [SentRequest(*each) for each in sent] for task, sent in record.get("requests", {}).items()
        }
        """The letters that ask for the next step on each task."""
        self.closed_sessions: list[str] = list(record.get("closed_sessions", ()))
        """The owners whose absence the openers have been told of."""
        self.unsaved: list[Record] = list(record.get("unsaved", ()))
        """Tasks that are committed, and may not be in their own files yet."""
        self.unsent: list[Record] = list(record.get("unsent", ()))
        """Letters that are owed, and may not have been sent yet."""
        self.overtaken = [OvertakenLetter(*each) for each in record.get("overtaken", ())]
        """Letters that are to be taken back, and may still be unread."""
        assignees = (entry.assignee for entry in self.plan.values() if entry.assignee is not None)
        tasks = (lock.task for lock in self.locks if lock.task is not None)
        check_texts(*self.claimed.values(), *assignees, *tasks)

    def has_work_left(self) -> bool:
        return bool(self.unsaved or self.unsent or self.overtaken)

    def held_by(self, name: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Return the ids of an agent's tasks in hand, and the paths of its locks."""
        tasks = [task for task, owner in (self.claimed | self.awaiting_approval).items() if owner == name]
        return tuple(tasks), tuple(dict.fromkeys(lock.label for lock in self.locks if lock.owner == name))

    def can_go_stale(self, lock: Lock) -> bool:
        """An agent that waits for approval has every reason to be silent."""
        return lock.task not in self.awaiting_approval

    def holders(self) -> set[str]:
        """Return the agents that have something to lose by silence."""
        return {*self.claimed.values(), *(lock.owner for lock in self.locks if self.can_go_stale(lock))}

    def lines(self) -> tuple[bytes, bytes]:
        locks = [
            {
                **_as_fields(place_record(lock)),
                "owner": lock.owner,
                "since": lock.since.isoformat(),
                "task": lock.task,
            }
            for lock in self.locks
        ]
        seen = {name: self.seen[name].isoformat() for name in sorted(self.holders() & self.seen.keys())}
        waiters = [(name, list(map(place_record, places)), task) for name, places, task in self.waiters]
        plan = {
            task: (entry.assignee, list(map(place_record, entry.areas)), *entry[2:])
            for task, entry in self.plan.items()
        }
        held = {**vars(self), "locks": locks, "seen": seen, "waiters": waiters, "plan": plan}
        del held["lacks_plan"]
        left_to_do = {key: held.pop(key) for key in ("unsaved", "unsent", "overtaken")}
        return encode(held), encode(left_to_do) if self.has_work_left() else b""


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
                # The second line is torn only while `mark_done` cuts it off, and its work is done by then.
                with suppress(ValueError):
                    record |= json.loads(left_to_do)
            if b"\\u" in held:  # An escape can spell half a character, which no transaction could save.
                encode(record)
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


def _as_fields(place: str | Record) -> Record:
    return {"path": place} if isinstance(place, str) else place


def encode(record: Record) -> bytes:
    import json

    return f"{json.dumps(record, ensure_ascii=False)}\n".encode()


def check_texts(*stored: str) -> None:
    if not all(isinstance(each, str) for each in stored):
        raise TypeError("A name or an id is no text.")


def read_time(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.astimezone()

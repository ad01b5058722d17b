"""One file for each task: in `tasks/active/`, or in `tasks/closed/` once it is done or cancelled."""

import json
from collections.abc import Iterable, Mapping, Sequence, Set
from contextlib import suppress

import attrs

from agentpost._core.conversion import to_data
from agentpost._core.errors import StorageFailed
from agentpost._core.letters import Verified
from agentpost._store import files
from agentpost._store.toml_files import warn_of_damage
from agentpost._tasks.board_state import MALFORMED, Record, check_texts, encode, read_time
from agentpost._tasks.places import read_places
from agentpost._tasks.shown_results import forget_shown
from agentpost._tasks.tasks import Task, TaskAction, TaskStatus, TaskStep, is_task_id

ACTIVE, CLOSED = "active", "closed"
# A reopened task moves against the order of the search, so a reader without the lock looks back once.
EVERYWHERE = (ACTIVE, CLOSED, ACTIVE)

_LOG_BYTES_PER_TASK = 64
_DERIVED_FIELDS = ("version", "waits_on")


class DamagedTask(StorageFailed):
    pass


class TaskFiles:
    """`unsaved` are committed records that may be newer than the files. Of two, the longer history counts."""

    def __init__(self, root: str) -> None:
        self._root, self._folder = root, f"{root}/tasks"
        self._closed_log = f"{self._folder}/closed.log"

    def find(self, task_id: str, unsaved: Sequence[Record] = ()) -> Task | None:
        task = self._newest(task_id, unsaved)
        return task and self.with_waits(task, unsaved)

    def with_waits(self, task: Task, unsaved: Sequence[Record], known: Mapping[str, Task] = {}) -> Task:
        """Fill in `waits_on`. The `known` tasks need not be read."""
        after = task.after if task.status is TaskStatus.OPEN else ()
        waits_on = tuple(each for each in after if not self._is_done(each, unsaved, known))
        return task if waits_on == task.waits_on else attrs.evolve(task, waits_on=waits_on)

    def _is_done(self, task_id: str, unsaved: Sequence[Record], known: Mapping[str, Task]) -> bool:
        try:
            task = known.get(task_id) or self._newest(task_id, unsaved)
        except DamagedTask:
            return False
        return task is not None and task.status is TaskStatus.DONE

    def _newest(self, task_id: str, unsaved: Sequence[Record]) -> Task | None:
        versions = [_task(record) for record in unsaved if record["id"] == task_id]
        if saved := next(filter(None, (self._read(shelf, task_id) for shelf in EVERYWHERE)), None):
            versions.append(saved)
        return max(versions, key=lambda task: len(task.history), default=None)

    def scan(self, shelves: Iterable[str], unsaved: Sequence[Record] = ()) -> list[Task]:
        """Return the tasks on these shelves, and the unsaved ones. A damaged file is skipped and kept."""
        tasks: dict[str, Task] = {}
        for shelf in shelves:
            for name in files.names_in(f"{self._folder}/{shelf}"):
                task_id = name.removesuffix(".json")
                if (
                    task_id not in tasks
                    and is_task_id(task_id)
                    and (task := self._read_if_sound(shelf, task_id))
                ):
                    tasks[task_id] = task
        for task in map(_task, unsaved):
            if task.id not in tasks or len(task.history) > len(tasks[task.id].history):
                tasks[task.id] = task
        return [self.with_waits(task, unsaved, tasks) for task in tasks.values()]

    def latest_closed(self, most: int | None, but: Set[str]) -> tuple[list[Task], int]:
        """Return the tasks that were closed last, leaving out those in `but`, and how many there are."""
        names = files.names_in(f"{self._folder}/{CLOSED}")
        ids = {name[:-5] for name in names if name[:2] == "t-" and name[14:] == ".json"}.difference(but)
        latest = list(dict.fromkeys(filter(ids.__contains__, self._closed_lately(most or 0))))
        if most is None or len(latest) < most:  # File times only choose what a listing shows.
            latest = sorted(ids, key=lambda it: files.signature(self._path(CLOSED, it)) or (), reverse=True)
        found = (self._read_if_sound(CLOSED, each) for each in latest[:most] if is_task_id(each))
        return list(filter(None, found)), len(ids)

    def _closed_lately(self, count: int) -> Iterable[str]:
        end = files.size(self._closed_log)
        lines = files.read_part(self._closed_log, max(0, end - _LOG_BYTES_PER_TASK * count), end)
        return reversed(lines.decode(errors="replace").split())

    def save(self, record: Record) -> None:
        """Saving is safe to repeat. The new file is durable before the old one goes."""
        shelf, other = (CLOSED, ACTIVE) if TaskStatus(record["status"]).is_closed else (ACTIVE, CLOSED)
        files.replace(self._path(shelf, record["id"]), encode(record))
        if files.exists(old := self._path(other, record["id"])):
            files.remove(old)
            files.sync_folder(f"{self._folder}/{other}")
        if shelf == CLOSED:
            forget_shown(self._root, record["id"])
            with suppress(OSError):  # It only spares a listing from asking for every file's time.
                files.append(self._closed_log, f"{record['id']}\n".encode())

    def _path(self, shelf: str, task_id: str) -> str:
        return f"{self._folder}/{shelf}/{task_id}.json"

    def _read(self, shelf: str, task_id: str) -> Task | None:
        path = self._path(shelf, task_id)
        try:
            with files.reading(path) as file:
                task = _task(json.loads(file.read()))
            if task.id == task_id and task.history:
                return task
        except FileNotFoundError:
            return None
        except (*MALFORMED, IsADirectoryError):
            pass
        raise DamagedTask(f"{path} is damaged, and is not a task. Restore it, or move it away.")

    def _read_if_sound(self, shelf: str, task_id: str) -> Task | None:
        try:
            return self._read(shelf, task_id)
        except DamagedTask as damage:
            warn_of_damage(self._path(shelf, task_id), str(damage))
            return None


def to_record(task: Task) -> Record:
    record: Record = to_data(task)
    for field in _DERIVED_FIELDS:
        del record[field]
    return record


def _task(record: Record) -> Task:
    # cattrs is not used, because importing it would double the running time of every command on the board.
    check_texts(*record["after"])
    history = [
        TaskStep(
            TaskAction(step["action"]),
            step["by"],
            read_time(step["at"]),
            Verified(step["verified"]),
            step.get("note", ""),
        )
        for step in record["history"]
    ]
    converted: Record = {
        "opened_at": read_time(record["opened_at"]),
        "status": TaskStatus(record["status"]),
        "areas": tuple(record["areas"]),
        "places": read_places(record.get("places") or record["areas"]),
        "after": tuple(record["after"]),
        "verified": Verified(record["verified"]),
        "approved_at": record["approved_at"] and read_time(record["approved_at"]),
        "history": tuple(history),
        "version": len(history),
    }
    return Task(**(record | converted))

"""The board as a whole, for observers and for the human who runs the office."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from agentpost._core.checks import check_choice, check_limit, check_list
from agentpost._directory.office import office_of
from agentpost._store.files import reports_storage_failure
from agentpost._store.store import Root, open_store
from agentpost._tasks.board_state import BoardState, BoardStateFile
from agentpost._tasks.lock_check import Paths, in_force, real_paths, silent_among
from agentpost._tasks.locks import Lock
from agentpost._tasks.task_files import ACTIVE, EVERYWHERE, TaskFiles
from agentpost._tasks.tasks import OPERATOR, Task, TaskAction, TaskStatus, check_task_id, no_such_task

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from agentpost._tasks.board_change import Change

Statuses = str | Iterable[str]


class OfficeBoard:
    """Needs no agent. `get`, `tasks`, `latest` and `locks` only read.

    `approve`, `cancel`, `reopen` and `unlock` act as the operator, and check nobody. A program must make
    sure that it is the human who asks, and must never offer them to a model.
    """

    def __init__(self, root: Root = None) -> None:
        self._store = open_store(root)
        self._file = BoardStateFile(self._store.root)
        self._tasks = TaskFiles(self._store.root)

    def __repr__(self) -> str:
        return f"OfficeBoard({self._store.root!r})"

    @reports_storage_failure
    def get(self, task_id: str) -> Task:
        if task := self._tasks.find(check_task_id(task_id), self._board_state().unsaved):
            return task
        raise no_such_task(task_id)

    @reports_storage_failure
    def tasks(self, status: Statuses | None = None, *, owner: str | None = None) -> tuple[Task, ...]:
        """List tasks, oldest first. Unless `status` asks for them, done and cancelled ones are never read."""
        wanted = set(map(check_status, check_list(status or (), "status"))) or set(TaskStatus)
        shelves = EVERYWHERE if any(each.is_closed for each in wanted) else (ACTIVE,)
        found = self._tasks.scan(shelves, self._board_state().unsaved)
        name = self._store.require(owner) if owner else None
        chosen = [task for task in found if task.status in wanted and name in (None, task.owner)]
        return tuple(sorted(chosen, key=lambda task: task.opened_at))

    @reports_storage_failure
    def latest(self, limit: int | None = 50) -> tuple[tuple[Task, ...], int]:
        """Return the unfinished tasks, oldest first, then the latest closed ones; and the total.

        It reads no more closed tasks than `limit` leaves room for.
        """
        check_limit(limit)
        current = {task.id: task for task in self._tasks.scan([ACTIVE], self._board_state().unsaved)}
        closed = [each for each in self._tasks.closed_ids() if each not in current]
        room = None if limit is None else max(limit - len(current), 0)
        found = sorted([*current.values(), *self._tasks.closed(closed[:room])], key=_unfinished_first)
        return tuple(found[:limit]), len(current) + len(closed)

    @reports_storage_failure
    def locks(self, *, owner: str | None = None) -> tuple[Lock, ...]:
        """List the locks in force, oldest first."""
        board_state, name = self._board_state(), self._store.require(owner) if owner else None
        return in_force(
            self._store, board_state, [lock for lock in board_state.locks if name in (None, lock.owner)]
        )

    def sweep(self) -> None:
        """Reopen the tasks and free the locks of silent agents, and finish what a crash left.

        Every change does this first. With nothing to do it only reads. Where it cannot write, it warns.
        """
        try:
            board_state = self._board_state()
            is_behind = board_state.unsaved or board_state.unsent or self._file.is_lost()
            if is_behind or silent_among(self._store, board_state, board_state.holders()):
                with self._changing():
                    pass
        except OSError as error:
            self._file.warn_of_delay(error)

    def approve(self, task_id: str) -> Task:
        return self._advance(task_id, TaskAction.APPROVE)

    def cancel(self, task_id: str) -> Task:
        return self._advance(task_id, TaskAction.CANCEL)

    def reopen(self, task_id: str) -> Task:
        return self._advance(task_id, TaskAction.REOPEN)

    @reports_storage_failure
    def unlock(self, paths: Paths) -> tuple[Lock, ...]:
        """Free anybody's locks on or below these paths, and tell the owners. A task's locks stay."""
        real = real_paths(paths)
        if not self._board_state().locks:
            return ()
        with self._changing() as change:
            return change.unlock(real, None)

    @reports_storage_failure
    def _advance(self, task_id: str, action: TaskAction) -> Task:
        task = self.get(task_id)  # Before the lock, which would make a folder where there is no office.
        with self._changing() as change:
            return change.advance(task.id, action)

    def _board_state(self) -> BoardState:
        self._store.settings()
        return self._file.load()

    def _changing(self) -> "AbstractContextManager[Change]":
        from agentpost._tasks.board_change import changing

        return changing(office_of(self._store), OPERATOR)


def _unfinished_first(task: Task) -> tuple[bool, float]:
    if task.status.is_closed:
        return True, -task.history[-1].at.timestamp()
    return False, task.opened_at.timestamp()


def check_status(typed: str) -> TaskStatus:
    spelled = typed.strip().replace("-", "_").replace(" ", "_") if isinstance(typed, str) else typed
    return check_choice(TaskStatus, spelled, "task status")

"""The board as a whole, for observers and for the human who runs the office."""

import os
from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING

from agentpost._api.back_ends import use_hub
from agentpost._core.checks import check_choice, check_flag, check_limit, check_list
from agentpost._core.operations import Access, async_twin, operation
from agentpost._directory.identities import Caller
from agentpost._directory.office import office_at
from agentpost._store.checkouts import Checkout
from agentpost._store.files import reports_storage_failure
from agentpost._store.store import Root
from agentpost._tasks.arguments import check_reason, check_version, one_agent
from agentpost._tasks.board_state import BoardStateFile
from agentpost._tasks.client_folder import client_folder
from agentpost._tasks.lock_check import Folder, Paths, in_force, real_paths
from agentpost._tasks.locks import Lock
from agentpost._tasks.places import checkout_at, locate
from agentpost._tasks.sweeping import sweep
from agentpost._tasks.task_files import ACTIVE, EVERYWHERE, TaskFiles
from agentpost._tasks.tasks import (
    OPERATOR,
    Task,
    TaskAction,
    TaskStatus,
    TaskStatusChoice,
    check_task_id,
    in_checkout,
    no_such_task,
)

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from agentpost._tasks.transaction import Transaction

Statuses = TaskStatusChoice | Iterable[TaskStatusChoice]


class OfficeBoard:
    """Needs no agent. `get`, `tasks`, `latest` and `locks` only read.

    The calls that change a task or free a lock act as the operator, and check nobody. A program must make
    sure that it is the human who asks, and must never offer them to a model. Pass the `version` of the task
    that the human saw, and the call is refused if the task has changed since.

    Paths start at `folder`, by default the working folder, and are shown in its checkout.
    """

    @reports_storage_failure
    def __init__(self, root: Root = None, *, folder: Folder | None = None, token: str | None = None) -> None:
        if use_hub(self, root, token, Caller(os.fspath(folder) if folder else None)):
            return
        self._folder = folder
        self._office = office_at(root)
        self._store = self._office.store
        self._store.settings()  # An unknown format is refused at once.
        self._file = BoardStateFile(self._store.root)
        self._tasks = TaskFiles(self._store.root)

    def __repr__(self) -> str:
        return f"OfficeBoard({self._office.root!r})"

    @operation(Access.MEMBER, "get_task: GET /tasks/{task_id}")
    def get(self, task_id: str) -> Task:
        """Return a task with its history."""
        if task := self._tasks.find(check_task_id(task_id), self._file.load().unsaved):
            return in_checkout(task, self._checkout())
        raise no_such_task(task_id)

    @operation(Access.MEMBER, "list_tasks: GET /tasks")
    def tasks(
        self,
        status: Statuses | None = None,
        *,
        owner: str | None = None,
        agent: str | None = None,
        ready: bool = False,
    ) -> tuple[Task, ...]:
        """List tasks, oldest first. Unless `status` asks for them, done and cancelled ones are never read."""
        wanted = set(map(check_status, check_list(status or (), "status"))) or set(TaskStatus)
        if check_flag(ready, "ready"):
            wanted &= {TaskStatus.OPEN}
        shelves = EVERYWHERE if any(each.is_closed for each in wanted) else (ACTIVE,)
        found = self._tasks.scan(shelves, self._file.load().unsaved)
        name = self._store.require(owner) if owner else None
        chosen = [task for task in found if task.status in wanted and name in (None, task.owner)]
        if agent:
            concerned = self._store.require(agent)
            chosen = [task for task in chosen if task.concerns(concerned)]
        if ready:
            chosen = [task for task in chosen if task.is_ready]
        return self._shown(sorted(chosen, key=lambda task: task.opened_at))

    @operation(Access.MEMBER)
    def latest(self, limit: int | None = 50) -> tuple[tuple[Task, ...], int]:
        """Return the unfinished tasks, oldest first, then the latest closed ones; and the total.

        It reads no more closed tasks than `limit` leaves room for.
        """
        limit = check_limit(limit)
        current = {task.id: task for task in self._tasks.scan([ACTIVE], self._file.load().unsaved)}
        room = None if limit is None else max(limit - len(current), 0)
        closed, total = self._tasks.latest_closed(room, but=current.keys())
        found = sorted([*current.values(), *closed], key=_unfinished_first)
        return self._shown(found[:limit]), len(current) + total

    @operation(Access.MEMBER, "list_locks: GET /locks")
    def locks(self, *, owner: str | None = None) -> tuple[Lock, ...]:
        """List the locks in force, oldest first."""
        state, name = self._file.load(), self._store.require(owner) if owner else None
        found = in_force(self._store, state, [lock for lock in state.locks if name in (None, lock.owner)])
        checkout = self._checkout()
        return tuple(lock.seen_from(checkout) for lock in found)

    @operation(Access.MEMBER, changes=True)
    def sweep(self) -> None:
        """Reopen the tasks and free the locks of silent agents, and finish what a crash left.

        Every change does this first. With nothing to do it only reads. Where it cannot write, it warns.
        """
        sweep(self._office)

    @operation(Access.LOCAL, changes=True)
    def assign(self, task_id: str, agent: str, *, version: int | None = None) -> Task:
        """Give an open or blocked task to `agent`, who is mailed when it can start."""
        return self._advance(
            task_id, TaskAction.ASSIGN, version, one_agent(self._office, agent, OPERATOR, "assignee")
        )

    @operation(Access.LOCAL, changes=True)
    def approve(self, task_id: str, *, version: int | None = None) -> Task:
        """Accept a task that awaits approval."""
        return self._advance(task_id, TaskAction.APPROVE, version)

    @operation(Access.LOCAL, changes=True)
    def request_changes(self, task_id: str, reason: str, *, version: int | None = None) -> Task:
        """Send a result back to its owner, with the reason. The owner keeps its locks."""
        from agentpost._mail.screening import screen

        screen(self._store, OPERATOR, {"reason": check_reason(reason)})
        return self._advance(task_id, TaskAction.REQUEST_CHANGES, version, reason)

    @operation(Access.LOCAL, changes=True)
    def cancel(self, task_id: str, *, version: int | None = None) -> Task:
        """Call a task off."""
        return self._advance(task_id, TaskAction.CANCEL, version)

    @operation(Access.LOCAL, changes=True)
    def reopen(self, task_id: str, *, version: int | None = None) -> Task:
        """Put a task back on the board."""
        return self._advance(task_id, TaskAction.REOPEN, version)

    @operation(Access.LOCAL, changes=True)
    def unlock(self, paths: Paths) -> tuple[Lock, ...]:
        """Free anybody's locks on or below these paths, and tell the owners. A task's locks stay."""
        places = locate(real_paths(paths, self._folder), this_checkout=True)
        if not self._file.load().locks:
            return ()
        with self._transaction() as transaction:
            return tuple(lock.seen_from(self._checkout()) for lock in transaction.unlock(places, None))

    @operation(Access.LOCAL, changes=True)
    def break_lock(self, path: str, owner: str, *, since: datetime | None = None) -> Lock:
        """Free the one lock that `locks` lists with these fields, and tell its owner.

        It raises `NotFound` if that lock is gone, and `AreaLocked` if it belongs to a task.
        """
        from agentpost._tasks.transaction import no_such_lock

        if not self._file.load().locks:
            raise no_such_lock(path, owner)
        with self._transaction() as transaction:
            return transaction.break_lock(path, owner, since).seen_from(self._checkout())

    def _advance(self, task_id: str, action: TaskAction, version: int | None, note: str = "") -> Task:
        task = self.get(task_id)  # Before the lock, which would make a folder where there is no office.
        with self._transaction() as transaction:
            moved = transaction.advance(task.id, action, note=note, version=check_version(version))
        return in_checkout(moved, self._checkout())

    def _checkout(self) -> Checkout | None:
        client = client_folder.get()
        return client.checkout if client else checkout_at(self._folder)

    def _shown(self, tasks: Iterable[Task]) -> tuple[Task, ...]:
        checkout = self._checkout()
        return tuple(in_checkout(task, checkout) for task in tasks)

    def _transaction(self) -> "AbstractContextManager[Transaction]":
        from agentpost._tasks.transaction import begin_transaction

        return begin_transaction(self._office, OPERATOR, checkout=self._checkout())

    get_async = async_twin(get)
    tasks_async = async_twin(tasks)
    latest_async = async_twin(latest)
    locks_async = async_twin(locks)
    sweep_async = async_twin(sweep)
    approve_async = async_twin(approve)
    assign_async = async_twin(assign)
    request_changes_async = async_twin(request_changes)
    break_lock_async = async_twin(break_lock)
    cancel_async = async_twin(cancel)
    reopen_async = async_twin(reopen)
    unlock_async = async_twin(unlock)


def _unfinished_first(task: Task) -> tuple[bool, float]:
    if task.status.is_closed:
        return True, -task.history[-1].at.timestamp()
    return False, task.opened_at.timestamp()


def check_status(typed: str) -> TaskStatus:
    spelled = typed.strip().replace("-", "_").replace(" ", "_") if isinstance(typed, str) else typed
    return check_choice(TaskStatus, spelled, "task status")

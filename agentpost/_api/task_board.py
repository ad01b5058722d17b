"""Handing work over and keeping out of each other's files, as one agent."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Literal

from agentpost._api.office_board import OfficeBoard, Statuses, check_status
from agentpost._core.checks import check_line, check_list, check_text, name_some
from agentpost._core.errors import AmbiguousAddress, InvalidInput, TooLarge
from agentpost._core.operations import Access, async_twin, operation
from agentpost._directory import addressing
from agentpost._directory.identification import SenderCheck
from agentpost._directory.identities import Caller
from agentpost._directory.office import office_at
from agentpost._mail.screening import screen
from agentpost._store.files import reports_storage_failure
from agentpost._store.store import Root
from agentpost._tasks.lock_check import Paths, real_paths
from agentpost._tasks.locks import Lock
from agentpost._tasks.tasks import Task, TaskAction, TaskStatus, check_task_id
from agentpost._tasks.transaction import Transaction, begin_transaction
from agentpost._tasks.transitions import FINISHES

MAX_PREREQUISITES = 100

Finish = TaskStatus | Literal["done", "blocked", "awaiting_approval"]


class TaskBoard:
    """The tasks and locks of an office, used as one agent. Any number of threads may share it.

    Each change survives a power cut once it returns, and is safe to repeat after a crash.
    """

    @reports_storage_failure
    def __init__(
        self, name: str, *, root: Root = None, token: str | None = None, caller: Caller | None = None
    ) -> None:
        self._office = office_at(root)
        self._store = self._office.store
        self.name = self._office.require(name)
        self._check = SenderCheck(self._office, self.name, token, caller)
        self._folder = caller.folder if caller else None
        self._office_board = OfficeBoard(self._store.root)

    def __repr__(self) -> str:
        return f"TaskBoard({self.name!r}, root={self._store.root!r})"

    @operation(Access.AGENT, "open_task: POST /tasks", changes=True)
    def open(
        self,
        title: str,
        body: str = "",
        *,
        areas: Paths | None = None,
        assignee: str | None = None,
        after: str | Iterable[str] | None = None,
        kind: str | None = None,
        key: str | None = None,
    ) -> Task:
        """Put a task on the board.

        A claim locks its `areas`, and is refused until the tasks in `after` are done. An `assignee` is
        mailed, and is the only one who may claim it. A repeat with the same `key` returns the first task.
        """
        title, kind = check_line(title, "title"), check_line(kind or "", "kind", 64)
        if not title:
            raise InvalidInput("The title is blank. Say in a line what is to be done.")
        paths, prerequisites = self._paths(areas or ()), _prerequisites(after or ())
        screen(self._store, self.name, {"title": title, "body": check_text(body, "body"), "kind": kind})
        task_id = _new_task_id(self.name, key)
        with self._transaction("task-open") as transaction:
            if earlier := transaction.find(task_id):
                return earlier
            step = transaction.step(TaskAction.OPEN)
            task = Task(
                task_id,
                title,
                self.name,
                step.at,
                assignee=None if assignee is None else self._one_agent(assignee),
                kind=kind,
                areas=paths,
                after=tuple(transaction.require(each).id for each in prerequisites),
                verified=step.verified,
                body=body,
                history=(step,),
            )
            return transaction.add(task)

    @operation(Access.MEMBER, "get_task: GET /tasks/{task_id}")
    def get(self, task_id: str) -> Task:
        self._office_board.sweep()
        return self._office_board.get(task_id)

    @operation(Access.MEMBER, "list_tasks: GET /tasks")
    def tasks(self, status: Statuses | None = None, *, owner: str | None = None) -> tuple[Task, ...]:
        """List the office's tasks, oldest first. `status` is one status or several; the default is all."""
        self._office_board.sweep()
        return self._office_board.tasks(status, owner=owner)

    @operation(Access.AGENT, "claim_task: POST /tasks/{task_id}/claim?notify", changes=True)
    def claim(self, task_id: str, *, notify: bool = False) -> Task:
        """Take an open task and lock all of its areas, or do neither. Of several claims, one wins.

        With `notify`, a claim that is refused as `area_locked` is followed by a letter when they are free.
        """
        return self._advance(task_id, TaskAction.CLAIM, notify=notify)

    @operation(Access.AGENT, "finish_task: POST /tasks/{task_id}/finish", changes=True)
    def finish(self, task_id: str, status: Finish = "done", result: str = "") -> Task:
        """End one's own task as "done", "blocked" or "awaiting_approval", and mail `result` to its opener.

        Its locks are freed, unless it awaits approval.
        """
        try:
            action = FINISHES[check_status(status)]
        except (KeyError, InvalidInput):
            raise InvalidInput(
                f"A task cannot be finished as {status!s:.80}. Use {', '.join(FINISHES)}."
            ) from None
        screen(self._store, self.name, {"result": check_text(result, "result")})
        return self._advance(task_id, action, result)

    @operation(Access.AGENT, "release_task: POST /tasks/{task_id}/release", changes=True)
    def release(self, task_id: str) -> Task:
        """Give one's own task back, for anybody to claim."""
        return self._advance(task_id, TaskAction.RELEASE)

    @operation(Access.AGENT, "cancel_task: POST /tasks/{task_id}/cancel", changes=True)
    def cancel(self, task_id: str) -> Task:
        """Call off a task that this agent opened. Its owner or assignee is told."""
        return self._advance(task_id, TaskAction.CANCEL)

    @operation(Access.AGENT, "reopen_task: POST /tasks/{task_id}/reopen", changes=True)
    def reopen(self, task_id: str) -> Task:
        """Put a task that this agent opened back on the board. This is also how to refuse an approval."""
        return self._advance(task_id, TaskAction.REOPEN)

    @operation(Access.AGENT, "approve_task: POST /tasks/{task_id}/approve", changes=True)
    def approve(self, task_id: str) -> Task:
        """Accept another agent's task that awaits approval. It is then done, and its locks are freed."""
        return self._advance(task_id, TaskAction.APPROVE)

    @operation(Access.AGENT, "lock_paths: POST /lock", changes=True)
    def lock(self, paths: Paths, *, notify: bool = False) -> tuple[Lock, ...]:
        """Lock all of these files and folder trees, or none.

        With `notify`, a refusal is followed by a letter when all of them are free.
        """
        if not (real := self._paths(paths)):
            raise InvalidInput("There is nothing to lock. Name at least one file or folder.")
        with self._transaction("lock") as transaction:
            return transaction.lock(real, notify=notify)

    @operation(Access.AGENT, "unlock_paths: POST /unlock", changes=True)
    def unlock(self, paths: Paths | None = None) -> tuple[Lock, ...]:
        """Free and return what this agent took with `lock`: all of it, or what is on or below `paths`.

        A task's locks stay until it is finished or released.
        """
        real = ("/",) if paths is None else real_paths(paths, self._folder)
        with self._transaction("unlock") as transaction:
            return transaction.unlock(real, self.name)

    @operation(Access.MEMBER, "list_locks: GET /locks")
    def locks(self, *, owner: str | None = None) -> tuple[Lock, ...]:
        """List the office's locks, oldest first."""
        self._office_board.sweep()
        return self._office_board.locks(owner=owner)

    def _advance(self, task_id: str, action: TaskAction, result: str = "", *, notify: bool = False) -> Task:
        with self._transaction(f"task-{action}") as transaction:
            return transaction.advance(task_id, action, result, notify=notify)

    def _transaction(self, action: str) -> AbstractContextManager[Transaction]:
        return begin_transaction(self._office, self._office.require(self.name), self._check.verify(action))

    def _paths(self, paths: Paths) -> tuple[str, ...]:
        real = real_paths(paths, self._folder)
        screen(self._store, self.name, {"paths": "\n".join(real)})
        return real

    def _one_agent(self, address: str) -> str:
        names = addressing.resolve(address, self._office, self.name)
        if len(names) > 1:
            raise AmbiguousAddress(f"A task takes one assignee, not {name_some(names)}. Name one, or none.")
        if not self._office.has_agent(names[0]):
            raise InvalidInput(f"{names[0]} is in another office, and cannot see this board. Send a letter.")
        return names[0]

    open_async = async_twin(open)
    get_async = async_twin(get)
    tasks_async = async_twin(tasks)
    claim_async = async_twin(claim)
    finish_async = async_twin(finish)
    release_async = async_twin(release)
    cancel_async = async_twin(cancel)
    reopen_async = async_twin(reopen)
    approve_async = async_twin(approve)
    lock_async = async_twin(lock)
    unlock_async = async_twin(unlock)
    locks_async = async_twin(locks)


def _prerequisites(after: str | Iterable[str]) -> tuple[str, ...]:
    typed = check_list(after, "prerequisites")
    if len(typed) > MAX_PREREQUISITES:
        raise TooLarge(f"A task takes at most {MAX_PREREQUISITES} prerequisites. Gather some under one task.")
    return tuple(dict.fromkeys(map(check_task_id, typed)))


def _new_task_id(opener: str, key: str | None) -> str:
    """With a key, the id is the key's hash, so a repeat finds the first task without any index."""
    if key is None:
        return f"t-{os.urandom(6).hex()}"
    import hashlib

    if not check_line(key, "key"):
        raise InvalidInput("The key is blank. Give one that names this task, or none.")
    return f"t-{hashlib.sha256(f'{opener} {key}'.encode()).hexdigest()[:12]}"

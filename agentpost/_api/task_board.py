"""Handing work over and keeping out of each other's files, as one agent."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any, Literal

from agentpost._api.back_ends import use_hub
from agentpost._api.office_board import OfficeBoard, Statuses, check_status
from agentpost._core.checks import check_flag, check_key, check_line, check_list, check_text
from agentpost._core.errors import InvalidInput, TooLarge
from agentpost._core.operations import Access, async_twin, operation
from agentpost._directory.identification import SenderCheck
from agentpost._directory.identities import Caller
from agentpost._directory.office import office_at
from agentpost._mail.screening import screen
from agentpost._store.activity_marks import note_activity
from agentpost._store.checkouts import Checkout
from agentpost._store.files import reports_storage_failure
from agentpost._store.store import Root
from agentpost._tasks.arguments import check_reason, check_version, one_agent
from agentpost._tasks.client_folder import client_folder
from agentpost._tasks.git import Head, head_of
from agentpost._tasks.lock_check import Paths, real_paths
from agentpost._tasks.locks import Lock
from agentpost._tasks.places import Place, checkout_at, locate
from agentpost._tasks.shown_results import note_shown
from agentpost._tasks.tasks import Task, TaskAction, TaskStatus, check_task_id, in_checkout, with_places
from agentpost._tasks.transaction import Transaction, begin_transaction
from agentpost._tasks.transitions import FINISHES
from agentpost._tasks.working_folder import working_folder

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
        if use_hub(self, root, token, caller, name=name):
            return
        self._office = office_at(root)
        self._store = self._office.store
        self.name = self._office.require(name)
        self._check = SenderCheck(self._office, self.name, token, caller)
        self._folder = caller.folder if caller else None
        self._working_folder = working_folder(self._store, self.name, caller)
        self._office_board = OfficeBoard(self._store.root, folder=self._working_folder)

    def __repr__(self) -> str:
        return f"TaskBoard({self.name!r}, root={self._office.root!r})"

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
        reviewer: str | None = None,
    ) -> Task:
        """Put a task on the board.

        A claim locks its `areas`, and is refused until the tasks in `after` are done. An `assignee` is the
        only one who may claim it, and is mailed as soon as it can. A `reviewer` must approve the result.
        A repeat with the same `key` returns the first task.
        """
        title, kind = _check_title(title), _check_kind(kind or "")
        places, prerequisites = self._places(areas or ()), _prerequisites(after or ())
        screen(self._store, self.name, {"title": title, "body": check_text(body, "body"), "kind": kind})
        task_id = _new_task_id(self.name, key)
        with self._transaction("task-open") as transaction:
            if earlier := transaction.find(task_id):
                return in_checkout(earlier, self._checkout())
            step = transaction.step(TaskAction.OPEN)
            task = Task(
                task_id,
                title,
                self.name,
                step.at,
                assignee=None if assignee is None else self._one_agent(assignee, "assignee"),
                reviewer=self._one_agent(reviewer, "reviewer") if reviewer else None,
                kind=kind,
                after=tuple(transaction.require(each).id for each in prerequisites),
                verified=step.verified,
                body=body,
                history=(step,),
            )
            return transaction.add(with_places(task, places))

    @operation(Access.MEMBER, "get_task: GET /tasks/{task_id}")
    def get(self, task_id: str) -> Task:
        """Return a task. Its result then counts as shown to this agent, who may approve it."""
        task = self._swept_board().get(task_id)
        note_shown(self._store.root, task, self.name)
        return task

    @operation(Access.MEMBER, "list_tasks: GET /tasks")
    def tasks(
        self,
        status: Statuses | None = None,
        *,
        owner: str | None = None,
        agent: str | None = None,
        ready: bool = False,
    ) -> tuple[Task, ...]:
        """List the office's tasks, oldest first. `status` is one status or several; the default is all.

        `agent` keeps what an agent owns, is assigned, has delegated or must approve. `ready` keeps the open
        tasks whose prerequisites are all done.
        """
        return self._swept_board().tasks(status, owner=owner, agent=agent, ready=ready)

    @operation(Access.AGENT, "edit_task: POST /tasks/{task_id}/edit", changes=True)
    def edit(
        self,
        task_id: str,
        *,
        title: str | None = None,
        body: str | None = None,
        areas: Paths | None = None,
        after: str | Iterable[str] | None = None,
        kind: str | None = None,
        reviewer: str | None = None,
    ) -> Task:
        """Change an unfinished task that this agent opened. None keeps a field, and an empty value clears it.

        Areas and prerequisites are fixed while the task holds locks. A cycle of prerequisites is refused.
        """
        texts = {
            "title": None if title is None else _check_title(title),
            "body": None if body is None else check_text(body, "body"),
            "kind": None if kind is None else _check_kind(kind),
        }
        fields: dict[str, Any] = {name: text for name, text in texts.items() if text is not None}
        screen(self._store, self.name, fields)
        places = None if areas is None else self._places(areas or ())
        if reviewer is not None:
            fields["reviewer"] = self._one_agent(reviewer, "reviewer") if reviewer else None
        with self._transaction("task-edit") as transaction:
            if after is not None:
                fields["after"] = tuple(transaction.require(each).id for each in _prerequisites(after or ()))
            return in_checkout(transaction.edit(task_id, fields, places), self._checkout())

    @operation(Access.AGENT, "assign_task: POST /tasks/{task_id}/assign", changes=True)
    def assign(self, task_id: str, agent: str) -> Task:
        """Give an open or blocked task that this agent opened to `agent`, who is mailed when it can start."""
        return self._advance(task_id, TaskAction.ASSIGN, note=self._one_agent(agent, "assignee"))

    @operation(Access.AGENT, "decline_task: POST /tasks/{task_id}/decline", changes=True)
    def decline(self, task_id: str, reason: str) -> Task:
        """Turn down a task that is assigned to this agent. Its opener is mailed the reason."""
        return self._advance(task_id, TaskAction.DECLINE, note=self._reason(reason))

    @operation(Access.AGENT, "claim_task: POST /tasks/{task_id}/claim?notify", changes=True)
    def claim(self, task_id: str, *, notify: bool = False) -> Task:
        """Take an open task and lock all of its areas, or do neither. Of several claims, one wins.

        With `notify`, a claim that is refused as `area_locked` is followed by a letter when they are free.
        """
        return self._advance(task_id, TaskAction.CLAIM, notify=notify)

    @operation(Access.AGENT, "finish_task: POST /tasks/{task_id}/finish", changes=True)
    def finish(self, task_id: str, status: Finish = "done", result: str = "") -> Task:
        """End one's own task as "done", "blocked" or "awaiting_approval", and mail `result` to its opener.

        Its locks are freed, unless it awaits approval. If it has a reviewer or was sent back for changes,
        "done" asks for approval too. Inside a repository, the task records the branch and the commit, and
        whether there are uncommitted changes.
        """
        try:
            action = FINISHES[check_status(status)]
        except (KeyError, InvalidInput):
            raise InvalidInput(
                f"A task cannot be finished as {status!s:.80}. Use {', '.join(FINISHES)}."
            ) from None
        screen(self._store, self.name, {"result": check_text(result, "result")})
        return self._advance(task_id, action, result, head=self._head())

    @operation(Access.AGENT, "release_task: POST /tasks/{task_id}/release", changes=True)
    def release(self, task_id: str) -> Task:
        """Give one's own task back, for anybody to claim."""
        return self._advance(task_id, TaskAction.RELEASE)

    @operation(Access.AGENT, "cancel_task: POST /tasks/{task_id}/cancel?version", changes=True)
    def cancel(self, task_id: str, *, version: int | None = None) -> Task:
        """Call off a task that this agent opened, unless it has changed since `version`."""
        return self._advance(task_id, TaskAction.CANCEL, version=version)

    @operation(Access.AGENT, "reopen_task: POST /tasks/{task_id}/reopen?version", changes=True)
    def reopen(self, task_id: str, *, version: int | None = None) -> Task:
        """Put a task that this agent opened back on the board, unless it has changed since `version`."""
        return self._advance(task_id, TaskAction.REOPEN, version=version)

    @operation(Access.AGENT, "approve_task: POST /tasks/{task_id}/approve?version", changes=True)
    def approve(self, task_id: str, *, version: int | None = None) -> Task:
        """Accept another agent's task that awaits approval. It is then done, and its locks are freed.

        It is refused if the task has changed since `version`. Without one, a resubmitted result is refused
        until this agent has been shown it, by `get` or by claiming its letter.
        """
        return self._advance(task_id, TaskAction.APPROVE, version=version)

    @operation(Access.AGENT, "request_changes: POST /tasks/{task_id}/changes?version", changes=True)
    def request_changes(self, task_id: str, reason: str, *, version: int | None = None) -> Task:
        """Send a result back to its owner, with the reason. The owner keeps its locks."""
        return self._advance(task_id, TaskAction.REQUEST_CHANGES, note=self._reason(reason), version=version)

    @operation(Access.AGENT, "lock_paths: POST /lock", changes=True)
    def lock(self, paths: Paths, *, notify: bool = False, this_checkout: bool = False) -> tuple[Lock, ...]:
        """Lock all of these files and folder trees, or none.

        A lock in a Git repository covers all its worktrees, unless it is for `this_checkout` alone.
        With `notify`, a refusal is followed by a letter when all of them are free.
        """
        if not (places := self._places(paths, this_checkout=check_flag(this_checkout, "this_checkout"))):
            raise InvalidInput("There is nothing to lock. Name at least one file or folder.")
        with self._transaction("lock") as transaction:
            return transaction.lock(places, notify=notify)

    @operation(Access.AGENT, "unlock_paths: POST /unlock", changes=True)
    def unlock(self, paths: Paths | None = None) -> tuple[Lock, ...]:
        """Free and return what this agent took with `lock`: all of it, or what is on or below `paths`.

        A task's locks stay until it is finished or released.
        """
        places = (Place("/"),) if paths is None else self._locate(paths, this_checkout=True)
        with self._transaction("unlock") as transaction:
            return tuple(lock.seen_from(self._checkout()) for lock in transaction.unlock(places, self.name))

    @operation(Access.MEMBER, "list_locks: GET /locks")
    def locks(self, *, owner: str | None = None) -> tuple[Lock, ...]:
        """List the office's locks, oldest first."""
        return self._swept_board().locks(owner=owner)

    def _swept_board(self) -> OfficeBoard:
        note_activity(self._store.root, self.name)  # The sweep must not take this agent's own work.
        self._office_board.sweep()
        return self._office_board

    def _advance(
        self,
        task_id: str,
        action: TaskAction,
        result: str = "",
        *,
        note: str = "",
        version: int | None = None,
        notify: bool = False,
        head: Head | None = None,
    ) -> Task:
        version = check_version(version)
        with self._transaction(f"task-{action}") as transaction:
            task = transaction.advance(
                task_id, action, result, note=note, version=version, notify=notify, head=head
            )
        return in_checkout(task, self._checkout())

    def _reason(self, reason: str) -> str:
        screen(self._store, self.name, {"reason": check_reason(reason)})
        return reason

    def _transaction(self, action: str) -> AbstractContextManager[Transaction]:
        return begin_transaction(
            self._office, self._office.require(self.name), self._check.verify(action), self._checkout()
        )

    def _checkout(self) -> Checkout | None:
        client = client_folder.get()
        return client.checkout if client else checkout_at(self._working_folder)

    def _head(self) -> Head:
        if client := client_folder.get():
            return Head(client.branch, client.commit, client.uncommitted, client.base)
        return head_of(self._working_folder or ".") if self._checkout() else Head()

    def _places(self, paths: Paths, *, this_checkout: bool = False) -> tuple[Place, ...]:
        places = self._locate(paths, this_checkout=this_checkout)
        screen(self._store, self.name, {"paths": "\n".join(place.path for place in places)})
        return places

    def _locate(self, paths: Paths, *, this_checkout: bool) -> tuple[Place, ...]:
        if client := client_folder.get():
            return client.located(this_checkout=this_checkout)
        real = real_paths(paths, self._folder)
        if self._working_folder == self._folder:
            return locate(real, this_checkout=this_checkout)
        checkout = self._checkout()  # A hub's paths start in its own checkout, and mean the agent's.
        return locate((place.moved_to(checkout).path for place in locate(real)), this_checkout=this_checkout)

    def _one_agent(self, address: str, role: str) -> str:
        return one_agent(self._office, address, self.name, role)

    open_async = async_twin(open)
    get_async = async_twin(get)
    tasks_async = async_twin(tasks)
    edit_async = async_twin(edit)
    assign_async = async_twin(assign)
    decline_async = async_twin(decline)
    claim_async = async_twin(claim)
    finish_async = async_twin(finish)
    release_async = async_twin(release)
    cancel_async = async_twin(cancel)
    reopen_async = async_twin(reopen)
    approve_async = async_twin(approve)
    request_changes_async = async_twin(request_changes)
    lock_async = async_twin(lock)
    unlock_async = async_twin(unlock)
    locks_async = async_twin(locks)


def _check_title(title: str) -> str:
    if not (line := check_line(title, "title")):
        raise InvalidInput("The title is blank. Say in a line what is to be done.")
    return line


def _check_kind(kind: str) -> str:
    return check_line(kind, "kind", 64)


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

    check_key(key, "task")
    return f"t-{hashlib.sha256(f'{opener} {key}'.encode()).hexdigest()[:12]}"

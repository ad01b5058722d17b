"""One change to the board, made under its lock. docs/tasks.md lists every state on disk.

The commit is one file that holds the new locks, the changed tasks and the letters that are owed. Saving those
tasks and sending those letters is safe to repeat, and whoever takes the lock next does what is left.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import attrs

from agentpost._objects.agents.book import Book
from agentpost._objects.work.lock_check import silent_among
from agentpost._rules import locks, memos, tasks
from agentpost._store.documents import warn_of_damage
from agentpost._store.holdings import HoldingsFile, Waiter
from agentpost._store.task_files import ACTIVE, DamagedTask, TaskFiles
from agentpost._values.conversion import to_data
from agentpost._values.ids import new_token
from agentpost._values.letters import Verified
from agentpost._values.locks import Lock
from agentpost._values.memos import Memo
from agentpost._values.tasks import (
    OFFICE,
    OPERATOR,
    Task,
    TaskAction,
    TaskStatus,
    TaskStep,
    check_task_id,
    no_such_task,
)
from agentpost._values.times import now


@contextmanager
def changing(book: Book, actor: str = OFFICE, verified: Verified = Verified.NONE) -> "Iterator[Change]":
    """Bring the board up to date, then commit what the block does. If the block raises, it did nothing."""
    file = HoldingsFile(book.store.root)
    with file.locked():
        change = Change(book, file, actor, verified)
        change.catch_up()
        yield change
        change.commit()


class Change:
    def __init__(self, book: Book, file: HoldingsFile, actor: str, verified: Verified) -> None:
        self._book, self._file, self._actor, self._verified = book, file, actor, verified
        self._tasks = TaskFiles(book.store.root)
        self._holdings = file.load()
        self._is_dirty = False
        self.now = now()

    def catch_up(self) -> None:
        """Finish what a crash left, and take from silent agents what they hold."""
        if self._file.is_lost():
            self._rebuild()
        if self._holdings.unsaved or self._holdings.unsent:
            self._file.sync()  # Its writer may have died before the commit was durable.
            self._follow_through()
        for name in sorted(silent_among(self._book.store, self._holdings, self._holdings.holders())):
            self._dispossess(name)
        self.commit()

    def commit(self) -> None:
        if self._is_dirty:
            self._file.save(self._holdings)
            self._is_dirty = False
            self._follow_through()

    def find(self, task_id: str) -> Task | None:
        return self._tasks.find(check_task_id(task_id), self._holdings.unsaved)

    def require(self, task_id: str) -> Task:
        if task := self.find(task_id):
            return task
        raise no_such_task(task_id)

    def step(self, action: TaskAction) -> TaskStep:
        return TaskStep(action, self._actor, self.now, self._verified)

    def add(self, task: Task) -> Task:
        self._touch()
        self._record(None, task)
        return task

    def advance(self, task_id: str, action: TaskAction, result: str = "", *, notify: bool = False) -> Task:
        before = self.require(task_id)
        task = tasks.advance(before, self.step(action), result)
        if task is not before:
            if action is TaskAction.CLAIM:
                tasks.require_done(task, map(self.require, task.after))
                self._require_free(task.areas, task.id, notify=notify)
            self._record(before, task)
        self._touch()
        return task

    def lock(self, paths: Sequence[str], *, notify: bool) -> tuple[Lock, ...]:
        self._require_free(paths, None, notify=notify)
        held = {
            lock.path: lock for lock in self._holdings.locks if (lock.owner, lock.task) == (self._actor, None)
        }
        new = {path: Lock(path, self._actor, self.now) for path in paths if path not in held}
        self._holdings.locks.extend(new.values())
        self._touch()
        return tuple(held.get(path) or new[path] for path in paths)

    def unlock(self, paths: Sequence[str], owner: str | None) -> tuple[Lock, ...]:
        """Free the locks on or below these paths that no task took. An `owner` of None means anybody's."""
        plain = [lock for lock in self._holdings.locks if not lock.task and owner in (None, lock.owner)]
        freed = locks.within(plain, paths)
        self._free(freed)
        for name in sorted({lock.owner for lock in freed} - {owner}):
            self._owe(memos.about_broken_locks(name, [lock.path for lock in freed if lock.owner == name]))
        self._touch()
        return tuple(freed)

    def forget(self, name: str) -> None:
        """Leave nothing to the next agent of this name. What it opened becomes the operator's."""
        self._holdings.waiters = [waiter for waiter in self._holdings.waiters if waiter.agent != name]
        for before in self._tasks.scan([ACTIVE], self._holdings.unsaved):
            task = attrs.evolve(before, opener=OPERATOR) if before.opener == name else before
            if name in (task.owner, task.assignee):
                self._take_back(task, name)
            elif task is not before:
                self._holdings.unsaved.append(to_data(task))
        self._is_dirty = True

    def _take_back(self, before: Task, removed: str) -> Task:
        task = tasks.taken_back(before, TaskStep(TaskAction.REOPEN, OFFICE, self.now))
        self._holdings.unsaved.append(to_data(task))
        self._let_go(task.id)
        self._owe(memos.about_removal(task, removed))
        return task

    def _follow_through(self) -> None:
        """A failure past the commit cannot undo the change, so it only warns."""
        holdings, unsent = self._holdings, self._holdings.unsent
        try:
            for record in holdings.unsaved:
                self._tasks.save(record)
            if unsent:
                from agentpost._objects.work.board_mail import send_memos

                unsent = send_memos(self._book, unsent)
            if holdings.unsaved or unsent != holdings.unsent:
                holdings.unsaved, holdings.unsent = [], unsent
                if unsent:
                    self._file.save(holdings)
                else:
                    self._file.mark_done()
        except OSError as error:
            self._file.warn_of_delay(error)

    def _touch(self) -> None:
        """Note that the actor is still there."""
        self._holdings.seen[self._actor] = self.now
        self._is_dirty = True

    def _require_free(self, paths: Sequence[str], task_id: str | None, *, notify: bool) -> None:
        if found := locks.in_the_way(self._holdings.locks, paths, self._actor):
            if (
                notify
                and (waiter := Waiter(self._actor, tuple(paths), task_id)) not in self._holdings.waiters
            ):
                self._holdings.waiters.append(waiter)
                self._touch()
                self.commit()
            raise locks.refusal(found, self.now, will_notify=notify)

    def _record(self, before: Task | None, task: Task) -> None:
        holdings = self._holdings
        holdings.unsaved.append(to_data(task))
        self._owe(*memos.about_step(before, task))
        if task.status is not TaskStatus.OPEN:  # Nobody can be waiting to claim it any more.
            holdings.waiters = [waiter for waiter in holdings.waiters if waiter.task != task.id]
        if task.status.holds_locks:
            self._hold(task)
        else:
            self._let_go(task.id)

    def _hold(self, task: Task) -> None:
        holdings, owner = self._holdings, task.owner or task.opener
        if holdings.claimed.pop(task.id, None) is None:
            holdings.locks.extend(Lock(path, owner, task.history[-1].at, task.id) for path in task.areas)
        in_hand = holdings.claimed if task.status is TaskStatus.CLAIMED else holdings.awaiting_approval
        in_hand[task.id] = owner

    def _let_go(self, task_id: str) -> None:
        self._holdings.claimed.pop(task_id, None)
        self._holdings.awaiting_approval.pop(task_id, None)
        self._free([lock for lock in self._holdings.locks if lock.task == task_id])

    def _free(self, freed: list[Lock]) -> None:
        if not freed:
            return
        holdings, gone = self._holdings, set(freed)
        holdings.locks = [lock for lock in holdings.locks if lock not in gone]
        for waiter in tuple(holdings.waiters):
            if not locks.in_the_way(holdings.locks, waiter.paths, waiter.agent):
                holdings.waiters.remove(waiter)
                self._owe(memos.about_free_paths(*waiter, last_holder=freed[0].owner))

    def _owe(self, *owed: Memo) -> None:
        self._holdings.unsent.extend(memo._replace(key=f"agentpost:{new_token()}")._asdict() for memo in owed)

    def _dispossess(self, name: str) -> None:
        holdings = self._holdings
        lost = [lock for lock in holdings.locks if lock.owner == name and holdings.can_go_stale(lock)]
        self._free(lost)
        reopened = [
            self._expire(task_id) for task_id, owner in tuple(holdings.claimed.items()) if owner == name
        ]
        paths = list(dict.fromkeys(lock.path for lock in lost))
        self._owe(memos.about_loss(name, list(filter(None, reopened)), paths))
        self._is_dirty = True

    def _expire(self, task_id: str) -> Task | None:
        self._let_go(task_id)
        try:
            before = self.find(task_id)
        except DamagedTask as damage:  # One bad file must not stop the whole board.
            warn_of_damage(self._file.folder, str(damage))
            return None
        if before is None or before.status is not TaskStatus.CLAIMED:
            return None
        if before.owner and not self._book.has_agent(before.owner):
            return self._take_back(before, before.owner)
        task = tasks.advance(before, TaskStep(TaskAction.EXPIRE, OFFICE, self.now))
        self._record(before, task)
        return task

    def _rebuild(self) -> None:
        for task in self._tasks.scan([ACTIVE]):
            if task.owner and task.status.holds_locks:
                self._hold(task)
                self._holdings.seen[task.owner] = self.now
        self._is_dirty = True

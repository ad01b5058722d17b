"""One change to the board, made under its lock. docs/tasks.md lists every state on disk.

The commit is one file that holds the new locks, the changed tasks and the letters that are owed. Saving those
tasks and sending those letters is safe to repeat, and whoever takes the lock next does what is left.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import attrs

from agentpost._core.conversion import to_data
from agentpost._core.ids import new_token
from agentpost._core.letters import Verified
from agentpost._core.times import now
from agentpost._directory.office import Office
from agentpost._store.toml_files import warn_of_damage
from agentpost._tasks import board_letter_wording, lock_rules, transitions
from agentpost._tasks.board_letters import BoardLetter
from agentpost._tasks.board_state import BoardStateFile, Waiter
from agentpost._tasks.lock_check import silent_among
from agentpost._tasks.locks import Lock
from agentpost._tasks.task_files import ACTIVE, DamagedTask, TaskFiles
from agentpost._tasks.tasks import (
    OFFICE,
    OPERATOR,
    Task,
    TaskAction,
    TaskStatus,
    TaskStep,
    check_task_id,
    no_such_task,
)


@contextmanager
def changing(office: Office, actor: str = OFFICE, verified: Verified = Verified.NONE) -> "Iterator[Change]":
    """Bring the board up to date, then commit what the block does. If the block raises, it did nothing."""
    file = BoardStateFile(office.store.root)
    with file.locked():
        change = Change(office, file, actor, verified)
        change.catch_up()
        yield change
        change.commit()


class Change:
    def __init__(self, office: Office, file: BoardStateFile, actor: str, verified: Verified) -> None:
        self._office, self._file, self._actor, self._verified = office, file, actor, verified
        self._tasks = TaskFiles(office.store.root)
        self._board_state = file.load()
        self._is_dirty = False
        self.now = now()

    def catch_up(self) -> None:
        """Finish what a crash left, and take from silent agents what they hold."""
        if self._file.is_lost():
            self._rebuild()
        if self._board_state.unsaved or self._board_state.unsent:
            self._file.sync()  # Its writer may have died before the commit was durable.
            self._follow_through()
        for name in sorted(silent_among(self._office.store, self._board_state, self._board_state.holders())):
            self._dispossess(name)
        self.commit()

    def commit(self) -> None:
        if self._is_dirty:
            self._file.save(self._board_state)
            self._is_dirty = False
            self._follow_through()

    def find(self, task_id: str) -> Task | None:
        return self._tasks.find(check_task_id(task_id), self._board_state.unsaved)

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
        task = transitions.advance(before, self.step(action), result)
        if task is not before:
            if action is TaskAction.CLAIM:
                transitions.require_done(task, map(self.require, task.after))
                self._require_free(task.areas, task.id, notify=notify)
            self._record(before, task)
        self._touch()
        return task

    def lock(self, paths: Sequence[str], *, notify: bool) -> tuple[Lock, ...]:
        self._require_free(paths, None, notify=notify)
        held = {
            lock.path: lock
            for lock in self._board_state.locks
            if (lock.owner, lock.task) == (self._actor, None)
        }
        new = {path: Lock(path, self._actor, self.now) for path in paths if path not in held}
        self._board_state.locks.extend(new.values())
        self._touch()
        return tuple(held.get(path) or new[path] for path in paths)

    def unlock(self, paths: Sequence[str], owner: str | None) -> tuple[Lock, ...]:
        """Free the locks on or below these paths that no task took. An `owner` of None means anybody's."""
        plain = [lock for lock in self._board_state.locks if not lock.task and owner in (None, lock.owner)]
        freed = lock_rules.within(plain, paths)
        self._free(freed)
        for name in sorted({lock.owner for lock in freed} - {owner}):
            self._owe(
                board_letter_wording.about_broken_locks(
                    name, [lock.path for lock in freed if lock.owner == name]
                )
            )
        self._touch()
        return tuple(freed)

    def forget(self, name: str) -> None:
        """Leave nothing to the next agent of this name. What it opened becomes the operator's."""
        self._board_state.waiters = [waiter for waiter in self._board_state.waiters if waiter.agent != name]
        for before in self._tasks.scan([ACTIVE], self._board_state.unsaved):
            task = attrs.evolve(before, opener=OPERATOR) if before.opener == name else before
            if name in (task.owner, task.assignee):
                self._take_back(task, name)
            elif task is not before:
                self._board_state.unsaved.append(to_data(task))
        self._is_dirty = True

    def _take_back(self, before: Task, removed: str) -> Task:
        task = transitions.taken_back(before, TaskStep(TaskAction.REOPEN, OFFICE, self.now))
        self._board_state.unsaved.append(to_data(task))
        self._let_go(task.id)
        self._owe(board_letter_wording.about_removal(task, removed))
        return task

    def _follow_through(self) -> None:
        """A failure past the commit cannot undo the change, so it only warns."""
        board_state, unsent = self._board_state, self._board_state.unsent
        try:
            for record in board_state.unsaved:
                self._tasks.save(record)
            if unsent:
                from agentpost._tasks.board_mail import send_memos

                unsent = send_memos(self._office, unsent)
            if board_state.unsaved or unsent != board_state.unsent:
                board_state.unsaved, board_state.unsent = [], unsent
                if unsent:
                    self._file.save(board_state)
                else:
                    self._file.mark_done()
        except OSError as error:
            self._file.warn_of_delay(error)

    def _touch(self) -> None:
        """Note that the actor is still there."""
        self._board_state.seen[self._actor] = self.now
        self._is_dirty = True

    def _require_free(self, paths: Sequence[str], task_id: str | None, *, notify: bool) -> None:
        if found := lock_rules.in_the_way(self._board_state.locks, paths, self._actor):
            if (
                notify
                and (waiter := Waiter(self._actor, tuple(paths), task_id)) not in self._board_state.waiters
            ):
                self._board_state.waiters.append(waiter)
                self._touch()
                self.commit()
            raise lock_rules.refusal(found, self.now, will_notify=notify)

    def _record(self, before: Task | None, task: Task) -> None:
        board_state = self._board_state
        board_state.unsaved.append(to_data(task))
        self._owe(*board_letter_wording.about_step(before, task))
        if task.status is not TaskStatus.OPEN:  # Nobody can be waiting to claim it any more.
            board_state.waiters = [waiter for waiter in board_state.waiters if waiter.task != task.id]
        if task.status.holds_locks:
            self._hold(task)
        else:
            self._let_go(task.id)

    def _hold(self, task: Task) -> None:
        board_state, owner = self._board_state, task.owner or task.opener
        if board_state.claimed.pop(task.id, None) is None:
            board_state.locks.extend(Lock(path, owner, task.history[-1].at, task.id) for path in task.areas)
        in_hand = board_state.claimed if task.status is TaskStatus.CLAIMED else board_state.awaiting_approval
        in_hand[task.id] = owner

    def _let_go(self, task_id: str) -> None:
        self._board_state.claimed.pop(task_id, None)
        self._board_state.awaiting_approval.pop(task_id, None)
        self._free([lock for lock in self._board_state.locks if lock.task == task_id])

    def _free(self, freed: list[Lock]) -> None:
        if not freed:
            return
        board_state, gone = self._board_state, set(freed)
        board_state.locks = [lock for lock in board_state.locks if lock not in gone]
        for waiter in tuple(board_state.waiters):
            if not lock_rules.in_the_way(board_state.locks, waiter.paths, waiter.agent):
                board_state.waiters.remove(waiter)
                self._owe(board_letter_wording.about_free_paths(*waiter, last_holder=freed[0].owner))

    def _owe(self, *owed: BoardLetter) -> None:
        self._board_state.unsent.extend(
            memo._replace(key=f"agentpost:{new_token()}")._asdict() for memo in owed
        )

    def _dispossess(self, name: str) -> None:
        board_state = self._board_state
        lost = [lock for lock in board_state.locks if lock.owner == name and board_state.can_go_stale(lock)]
        self._free(lost)
        reopened = [
            self._expire(task_id) for task_id, owner in tuple(board_state.claimed.items()) if owner == name
        ]
        paths = list(dict.fromkeys(lock.path for lock in lost))
        self._owe(board_letter_wording.about_loss(name, list(filter(None, reopened)), paths))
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
        if before.owner and not self._office.has_agent(before.owner):
            return self._take_back(before, before.owner)
        task = transitions.advance(before, TaskStep(TaskAction.EXPIRE, OFFICE, self.now))
        self._record(before, task)
        return task

    def _rebuild(self) -> None:
        for task in self._tasks.scan([ACTIVE]):
            if task.owner and task.status.holds_locks:
                self._hold(task)
                self._board_state.seen[task.owner] = self.now
        self._is_dirty = True

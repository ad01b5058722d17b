"""A transaction: the steps that are taken under the board's file lock and commit together.

The commit is one file that holds the new locks, the changed tasks and the letters that are owed. Saving those
tasks and sending those letters is safe to repeat, and whoever takes the lock next does what is left.
docs/tasks.md lists every state on disk.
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
from agentpost._tasks import letter_wording, lock_rules, transitions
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
def begin_transaction(
    office: Office, actor: str = OFFICE, verified: Verified = Verified.NONE
) -> "Iterator[Transaction]":
    """Bring the board up to date, then commit what the block does. If the block raises, it did nothing."""
    file = BoardStateFile(office.store.root)
    with file.locked():
        transaction = Transaction(office, file, actor, verified)
        transaction.catch_up()
        yield transaction
        transaction.commit()


class Transaction:
    def __init__(self, office: Office, file: BoardStateFile, actor: str, verified: Verified) -> None:
        self._office, self._file, self._actor, self._verified = office, file, actor, verified
        self._tasks = TaskFiles(office.store.root)
        self._state = file.load()
        self._is_dirty = False
        self.now = now()

    def catch_up(self) -> None:
        """Finish what a crash left, and take from silent agents what they hold."""
        if self._file.is_lost():
            self._rebuild()
        if self._state.unsaved or self._state.unsent:
            self._file.sync()  # The process that wrote the file may have died before the commit was durable.
            self._apply_committed()
        for name in sorted(silent_among(self._office.store, self._state, self._state.holders())):
            self._take_all_from(name)
        self.commit()

    def commit(self) -> None:
        if self._is_dirty:
            self._file.save(self._state)
            self._is_dirty = False
            self._apply_committed()

    def find(self, task_id: str) -> Task | None:
        return self._tasks.find(check_task_id(task_id), self._state.unsaved)

    def require(self, task_id: str) -> Task:
        if task := self.find(task_id):
            return task
        raise no_such_task(task_id)

    def step(self, action: TaskAction) -> TaskStep:
        return TaskStep(action, self._actor, self.now, self._verified)

    def add(self, task: Task) -> Task:
        self._note_actor_seen()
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
        self._note_actor_seen()
        return task

    def lock(self, paths: Sequence[str], *, notify: bool) -> tuple[Lock, ...]:
        self._require_free(paths, None, notify=notify)
        held = {
            lock.path: lock for lock in self._state.locks if (lock.owner, lock.task) == (self._actor, None)
        }
        new = {path: Lock(path, self._actor, self.now) for path in paths if path not in held}
        self._state.locks.extend(new.values())
        self._note_actor_seen()
        return tuple(held.get(path) or new[path] for path in paths)

    def unlock(self, paths: Sequence[str], owner: str | None) -> tuple[Lock, ...]:
        """Free the locks on or below these paths that no task took. An `owner` of None means anybody's."""
        plain = [lock for lock in self._state.locks if not lock.task and owner in (None, lock.owner)]
        freed = lock_rules.within(plain, paths)
        self._free(freed)
        for name in sorted({lock.owner for lock in freed} - {owner}):
            self._queue_letters(
                letter_wording.about_broken_locks(name, [lock.path for lock in freed if lock.owner == name])
            )
        self._note_actor_seen()
        return tuple(freed)

    def forget(self, name: str) -> None:
        """Leave nothing to the next agent of this name. What it opened becomes the operator's."""
        self._state.waiters = [waiter for waiter in self._state.waiters if waiter.agent != name]
        for before in self._tasks.scan([ACTIVE], self._state.unsaved):
            task = attrs.evolve(before, opener=OPERATOR) if before.opener == name else before
            if name in (task.owner, task.assignee):
                self._take_back(task, name)
            elif task is not before:
                self._state.unsaved.append(to_data(task))
        self._is_dirty = True

    def _take_back(self, before: Task, removed: str) -> Task:
        task = transitions.taken_back(before, TaskStep(TaskAction.REOPEN, OFFICE, self.now))
        self._state.unsaved.append(to_data(task))
        self._drop_task_locks(task.id)
        self._queue_letters(letter_wording.about_removal(task, removed))
        return task

    def _apply_committed(self) -> None:
        """Save the tasks and send the letters. A failure here cannot undo the commit, so it only warns."""
        state, unsent = self._state, self._state.unsent
        try:
            for record in state.unsaved:
                self._tasks.save(record)
            if unsent:
                from agentpost._tasks.letter_sending import send_letters

                unsent = send_letters(self._office, unsent)
            if state.unsaved or unsent != state.unsent:
                state.unsaved, state.unsent = [], unsent
                if unsent:
                    self._file.save(state)
                else:
                    self._file.mark_done()
        except OSError as error:
            self._file.warn_of_delay(error)

    def _note_actor_seen(self) -> None:
        """Note that the actor is still there."""
        self._state.seen[self._actor] = self.now
        self._is_dirty = True

    def _require_free(self, paths: Sequence[str], task_id: str | None, *, notify: bool) -> None:
        if found := lock_rules.in_the_way(self._state.locks, paths, self._actor):
            if notify and (waiter := Waiter(self._actor, tuple(paths), task_id)) not in self._state.waiters:
                self._state.waiters.append(waiter)
                self._note_actor_seen()
                self.commit()
            raise lock_rules.refusal(found, self.now, will_notify=notify)

    def _record(self, before: Task | None, task: Task) -> None:
        state = self._state
        state.unsaved.append(to_data(task))
        self._queue_letters(*letter_wording.about_step(before, task))
        if task.status is not TaskStatus.OPEN:  # Nobody can be waiting to claim it any more.
            state.waiters = [waiter for waiter in state.waiters if waiter.task != task.id]
        if task.status.holds_locks:
            self._take_task_locks(task)
        else:
            self._drop_task_locks(task.id)

    def _take_task_locks(self, task: Task) -> None:
        state, owner = self._state, task.owner or task.opener
        if state.claimed.pop(task.id, None) is None:
            state.locks.extend(Lock(path, owner, task.history[-1].at, task.id) for path in task.areas)
        in_hand = state.claimed if task.status is TaskStatus.CLAIMED else state.awaiting_approval
        in_hand[task.id] = owner

    def _drop_task_locks(self, task_id: str) -> None:
        self._state.claimed.pop(task_id, None)
        self._state.awaiting_approval.pop(task_id, None)
        self._free([lock for lock in self._state.locks if lock.task == task_id])

    def _free(self, freed: list[Lock]) -> None:
        if not freed:
            return
        state, gone = self._state, set(freed)
        state.locks = [lock for lock in state.locks if lock not in gone]
        for waiter in tuple(state.waiters):
            if not lock_rules.in_the_way(state.locks, waiter.paths, waiter.agent):
                state.waiters.remove(waiter)
                self._queue_letters(letter_wording.about_free_paths(*waiter, last_holder=freed[0].owner))

    def _queue_letters(self, *owed: BoardLetter) -> None:
        self._state.unsent.extend(
            letter._replace(key=f"agentpost:{new_token()}")._asdict() for letter in owed
        )

    def _take_all_from(self, name: str) -> None:
        state = self._state
        lost = [lock for lock in state.locks if lock.owner == name and state.can_go_stale(lock)]
        self._free(lost)
        reopened = [self._expire(task_id) for task_id, owner in tuple(state.claimed.items()) if owner == name]
        paths = list(dict.fromkeys(lock.path for lock in lost))
        self._queue_letters(letter_wording.about_loss(name, list(filter(None, reopened)), paths))
        self._is_dirty = True

    def _expire(self, task_id: str) -> Task | None:
        self._drop_task_locks(task_id)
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
                self._take_task_locks(task)
                self._state.seen[task.owner] = self.now
        self._is_dirty = True

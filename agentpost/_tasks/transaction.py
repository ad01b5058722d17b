"""A transaction: the steps that are taken under the board's file lock and commit together.

The commit is one file that holds the new locks, the changed tasks and the letters that are owed. Saving those
tasks and sending those letters is safe to repeat, and whoever takes the lock next does what is left.
docs/reference/protocol.md lists every state on disk.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import attrs

from agentpost._core.errors import AreaLocked, InvalidInput, NotFound
from agentpost._core.letters import Verified
from agentpost._core.times import now
from agentpost._directory.office import Office
from agentpost._store.activity_marks import forget_activity
from agentpost._store.checkouts import Checkout
from agentpost._store.toml_files import warn_of_damage
from agentpost._tasks import letter_wording, lock_rules, shown_results, transitions
from agentpost._tasks.absence import silent_among, with_closed_sessions
from agentpost._tasks.board_letters import LetterQueue, Request
from agentpost._tasks.board_state import BoardStateFile, Waiter
from agentpost._tasks.client_folder import client_folder
from agentpost._tasks.git import Head
from agentpost._tasks.lock_table import LockTable
from agentpost._tasks.locks import Lock
from agentpost._tasks.places import Place
from agentpost._tasks.plan import Plan, find_cycle
from agentpost._tasks.task_files import ACTIVE, DamagedTask, TaskFiles, to_record
from agentpost._tasks.tasks import (
    OFFICE,
    OPERATOR,
    Task,
    TaskAction,
    TaskStatus,
    TaskStep,
    check_task_id,
    in_checkout,
    no_such_task,
    with_places,
)


@contextmanager
def begin_transaction(
    office: Office, actor: str = OFFICE, verified: Verified = Verified.NONE, checkout: Checkout | None = None
) -> "Iterator[Transaction]":
    """Bring the board up to date, then commit what the block does. If the block raises, it did nothing."""
    file = BoardStateFile(office.store.root)
    with file.locked():
        transaction = Transaction(office, file, actor, verified, checkout)
        transaction.catch_up()
        yield transaction
        transaction.report_removed_agents()
        transaction.commit()


class Transaction:
    def __init__(
        self, office: Office, file: BoardStateFile, actor: str, verified: Verified, checkout: Checkout | None
    ) -> None:
        self._checkout = checkout
        """Where the actor works."""
        self._office, self._file, self._actor, self._verified = office, file, actor, verified
        self._tasks = TaskFiles(office.store.root)
        self._state = file.load()
        self._letters = LetterQueue(self._state, actor, office.store.box)
        self._plan = Plan(self._state, self._letters, self._find_if_sound)
        self._is_dirty = False
        self.now = now()
        self._locks = LockTable(self._state, self._letters, self.now)

    def catch_up(self) -> None:
        """Finish what a crash left, take from silent agents what they hold, and report closed sessions."""
        is_lost = self._file.is_lost()
        if self._state.has_work_left():
            self._file.sync()  # The process that wrote the file may have died before the commit was durable.
            self._apply_committed()
        if is_lost or self._state.lacks_plan:
            self._rebuild(with_locks=is_lost)
        for name in sorted(silent_among(self._office.store, self._state, self._state.holders())):
            self._take_all_from(name)
        self._report_closed_sessions()
        self.commit()

    def commit(self) -> None:
        if self._is_dirty:
            self._plan.tell_assignees(self._office.has_agent)
            self._file.save(self._state)
            self._is_dirty = False
            self._apply_committed()

    def find(self, task_id: str) -> Task | None:
        return self._tasks.find(check_task_id(task_id), self._state.unsaved)

    def require(self, task_id: str) -> Task:
        if task := self.find(task_id):
            return task
        raise no_such_task(task_id)

    def step(self, action: TaskAction, note: str = "") -> TaskStep:
        return TaskStep(action, self._actor, self.now, self._verified, note)

    def add(self, task: Task) -> Task:
        transitions.check_reviewer(task)
        self._note_actor_seen()
        return self._record(None, task)

    def advance(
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
        before = self.require(task_id)
        if action in transitions.FINISHES.values() and transitions.lapsed_owner(before) == self._actor:
            before = self.advance(task_id, TaskAction.CLAIM)  # The owner is back before anybody took over.
        task = transitions.advance(before, self.step(action, note), result, version)
        self._note_actor_seen()
        if task is before:
            if head:
                transitions.require_nothing_new(task, self.step(action), head.commit)
            return task
        if action is TaskAction.CLAIM:
            transitions.require_done(task, map(self.require, task.after))
            is_remote = client_folder.get() is not None
            places = (each.located_again(self._checkout, is_remote=is_remote) for each in task.places)
            task = in_checkout(with_places(task, places), self._checkout)
            self._require_free(task.places, before, notify=notify)
        if head:
            task = attrs.evolve(task, **head._asdict())
        if action is TaskAction.APPROVE and version is None and not self._has_seen_result(before):
            raise transitions.unseen_result(before, task.history[-1])
        return self._record(before, task)

    def edit(self, task_id: str, fields: Mapping[str, Any], places: Sequence[Place] | None = None) -> Task:
        before = self.require(task_id)
        if places is not None and tuple(places) != in_checkout(before, self._checkout).places:
            fields = {**fields, "areas": tuple(place.path for place in places)}
        task = transitions.edit(before, self.step(TaskAction.EDIT), fields)
        self._note_actor_seen()
        if task is before:
            return task
        if places is not None and task.areas != before.areas:
            task = with_places(task, places)
        if task.after != before.after and (cycle := find_cycle(task, self._find_if_sound)):
            raise InvalidInput(
                f"These tasks would wait for each other in a cycle: {' after '.join(cycle)}. "
                "Leave out one of these prerequisites."
            )
        return self._record(before, task)

    def lock(self, places: Sequence[Place], *, notify: bool) -> tuple[Lock, ...]:
        self._require_free(places, None, notify=notify)
        self._note_actor_seen()
        return self._locks.take(places, self._actor)

    def unlock(self, places: Sequence[Place], owner: str | None) -> tuple[Lock, ...]:
        """Free the locks on or below these places that no task took. An `owner` of None means anybody's."""
        plain = [lock for lock in self._state.locks if not lock.task and owner in (None, lock.owner)]
        return self._unlock(lock_rules.within(plain, places))

    def break_lock(self, path: str, owner: str, since: datetime | None) -> Lock:
        """Free exactly one lock, or say why not."""
        found = [
            lock
            for lock in self._state.locks
            if lock.owner == owner
            and path in (lock.path, lock.seen_from(self._checkout).path)
            and since in (None, lock.since)
        ]
        if plain := [lock for lock in found if not lock.task]:
            return self._unlock(plain)[0]
        if found:
            raise AreaLocked(f"{found[0].describe(self.now)}. To free it, reopen or cancel that task.")
        raise no_such_lock(path, owner)

    def forget(self, name: str) -> None:
        """Leave nothing to the next agent of this name. What it opened becomes the operator's."""
        self._state.waiters = [waiter for waiter in self._state.waiters if waiter.agent != name]
        for before in self._tasks.scan([ACTIVE], self._state.unsaved):
            task = transitions.without_roles_of(before, name)
            if name in (task.owner, task.assignee):
                self._take_back(task, name)
            elif task != before:
                self._state.unsaved.append(to_record(task))
        forget_activity(self._office.store.root, name)
        self._is_dirty = True

    def report_removed_agents(self) -> None:
        """Tell the openers of tasks whose assignee or reviewer is gone."""
        self._is_dirty |= self._plan.report_removed_assignees(self._office.has_agent)
        for task_id in self._state.awaiting_approval:
            asked = self._letters.recipients(task_id, Request.REVIEW)
            is_stranded = not all(map(self._office.has_agent, asked))
            if not (is_stranded and (task := self._find_if_sound(task_id))):
                continue
            if (stand_in := attrs.evolve(task, reviewer=None).approver) not in asked:
                self._letters.take_back(task_id, Request.REVIEW)
                self._letters.add(letter_wording.about_removed_reviewer(task, min(asked), stand_in))
                self._is_dirty = True

    def _find_if_sound(self, task_id: str) -> Task | None:
        try:
            return self.find(task_id)
        except DamagedTask as damage:  # One bad file must not stop the whole board.
            warn_of_damage(self._file.folder, str(damage))
            return None

    def _has_seen_result(self, task: Task) -> bool:
        """A first result has no earlier one that it could be mistaken for."""
        if self._actor == OPERATOR or not shown_results.is_resubmitted(task):
            return True
        has_read_letter = self._letters.has_actor_read(task.id, Request.REVIEW)
        return has_read_letter or shown_results.was_shown(self._office.store.root, task, self._actor)

    def _take_back(self, before: Task, removed: str) -> Task:
        task = self._record(before, transitions.taken_back(before, self._office_step(TaskAction.REOPEN)))
        self._letters.add(letter_wording.about_removal(task, removed))
        return task

    def _office_step(self, action: TaskAction) -> TaskStep:
        return TaskStep(action, OFFICE, self.now)

    def _apply_committed(self) -> None:
        """Save the tasks and send the letters. A failure here cannot undo the commit, so it only warns."""
        state = self._state
        if not state.has_work_left():
            return
        try:
            for record in state.unsaved:
                self._tasks.save(record)
            unsent, overtaken = state.unsent, state.overtaken
            if unsent or overtaken:
                from agentpost._tasks.letter_sending import send_letters, take_back_letters

                overtaken = take_back_letters(self._office, overtaken)
                unsent = send_letters(self._office, unsent)
            if state.unsaved or (unsent, overtaken) != (state.unsent, state.overtaken):
                state.unsaved, state.unsent, state.overtaken = [], unsent, overtaken
                if state.has_work_left():
                    self._file.save(state)
                else:
                    self._file.mark_done()
        except OSError as error:
            self._file.warn_of_delay(error)

    def _note_actor_seen(self) -> None:
        self._state.seen[self._actor] = self.now
        self._is_dirty = True

    def _require_free(self, places: Sequence[Place], task: Task | None, *, notify: bool) -> None:
        if not (found := lock_rules.in_the_way(self._state.locks, places, self._actor)):
            return
        waiter = Waiter(self._actor, tuple(places), task.id if task else None)
        if task and task.assignee:  # An assignee is mailed when it can start, whether it asks or not.
            self._plan.tell_again(task.id)
            notify = True
        elif notify and waiter not in self._state.waiters:
            self._state.waiters.append(waiter)
        if notify:
            self._note_actor_seen()
            self.commit()
        raise lock_rules.refusal(found, self.now, will_notify=notify)

    def _record(self, before: Task | None, stepped: Task) -> Task:
        """Store a task's newest step, with the letters and the locks that follow from it."""
        state, step = self._state, stepped.history[-1]
        task = self._tasks.with_waits(stepped, state.unsaved)
        state.unsaved.append(to_record(task))
        was_told = self._plan.is_told(task.id)
        if (
            before
            and step.action is TaskAction.CLAIM
            and step.by not in (task.opener, transitions.lapsed_owner(before))
        ):
            self._letters.let_stand(task.id, Request.FIND_OWNER)  # That the work changed hands is still news.
        is_edit = step.action is TaskAction.EDIT
        if is_edit and before:
            self._letters.take_back(task.id, *_outdated_by_edit(before, task))
        else:
            self._letters.take_back(task.id)
        self._letters.add(*letter_wording.about_step(before, task, assignee_knows=was_told))
        self._plan.update(before, task, is_told=is_edit and was_told)
        if not is_edit or (before and before.areas != task.areas):
            state.waiters = [waiter for waiter in state.waiters if waiter.task != task.id]
        if task.status.holds_locks:
            self._locks.take_for_task(task)
        else:
            self._locks.drop_for_task(task.id)
        return task

    def _unlock(self, freed: list[Lock]) -> tuple[Lock, ...]:
        self._locks.free(freed)
        for name in sorted({lock.owner for lock in freed} - {self._actor}):
            paths = [lock.label for lock in freed if lock.owner == name]
            self._letters.add(letter_wording.about_broken_locks(name, paths))
        self._note_actor_seen()
        return tuple(freed)

    def _report_closed_sessions(self) -> None:
        state = self._state
        closed = with_closed_sessions(self._office.store, state)
        if closed == set(state.closed_sessions):
            return
        for task_id, owner in state.claimed.items():
            if owner not in closed:
                self._letters.take_back(task_id, Request.CHECK_ON_OWNER)
            elif owner not in state.closed_sessions and (task := self._find_if_sound(task_id)):
                self._letters.add(*letter_wording.about_closed_session(task, owner))
        state.closed_sessions = sorted(closed)
        self._is_dirty = True

    def _take_all_from(self, name: str) -> None:
        state = self._state
        lost = [lock for lock in state.locks if lock.owner == name and state.can_go_stale(lock)]
        self._locks.free(lost)
        reopened = [self._expire(task_id) for task_id, owner in tuple(state.claimed.items()) if owner == name]
        paths = list(dict.fromkeys(lock.label for lock in lost))
        self._letters.add(letter_wording.about_loss(name, list(filter(None, reopened)), paths))
        self._is_dirty = True

    def _expire(self, task_id: str) -> Task | None:
        self._locks.drop_for_task(task_id)
        before = self._find_if_sound(task_id)
        if before is None or before.status is not TaskStatus.CLAIMED:
            return None
        if before.owner and not self._office.has_agent(before.owner):
            return self._take_back(before, before.owner)
        return self._record(before, transitions.advance(before, self._office_step(TaskAction.EXPIRE)))

    def _rebuild(self, *, with_locks: bool) -> None:
        """Work out from the tasks what a lost state file held, or the plan that format 1 lacked."""
        tasks = self._tasks.scan([ACTIVE], self._state.unsaved)
        for task in tasks:
            if with_locks and task.owner and task.status.holds_locks:
                self._locks.take_for_task(task)
                self._state.seen[task.owner] = self.now
        self._plan.rebuild(tasks)
        self._is_dirty = True


def no_such_lock(path: str, owner: str) -> NotFound:
    return NotFound(f"{owner!s:.80} no longer holds that lock on {path!s:.200}. Nothing was freed.")


def _outdated_by_edit(before: Task, task: Task) -> list[Request]:
    """An unread invitation to claim holds the old text, and a former reviewer has nothing to review."""
    return [Request.CLAIM, Request.REVIEW] if task.reviewer != before.reviewer else [Request.CLAIM]

"""Take and free locks in the board's state, and tell those who waited for them."""

from collections.abc import Sequence
from datetime import datetime

from agentpost._tasks import letter_wording, lock_rules
from agentpost._tasks.board_letters import LetterQueue
from agentpost._tasks.board_state import BoardState
from agentpost._tasks.locks import Lock
from agentpost._tasks.places import Place
from agentpost._tasks.tasks import Task, TaskAction, TaskStatus


class LockTable:
    """Its transaction has checked that what it takes is free."""

    def __init__(self, state: BoardState, letters: LetterQueue, now: datetime) -> None:
        self._state, self._letters, self._now = state, letters, now

    def take(self, places: Sequence[Place], owner: str) -> tuple[Lock, ...]:
        """A lock that the owner holds already keeps its age, and moves to the checkout that names it now."""
        locks, taken = self._state.locks, []
        held: dict[str, list[int]] = {}
        for index, lock in enumerate(locks):
            if (lock.owner, lock.task) == (owner, None):
                held.setdefault(lock.label, []).append(index)
        for place in places:
            same = [each for each in held.get(place.label, ()) if lock_rules.is_same_lock(locks[each], place)]
            taken.append(Lock.on(place, owner, locks[same[0]].since if same else self._now))
            if same:
                locks[same[0]] = taken[-1]
            else:
                locks.append(taken[-1])
        return tuple(taken)

    def take_for_task(self, task: Task) -> None:
        state, owner = self._state, task.owner or task.opener
        if not (state.claimed.pop(task.id, None) or state.awaiting_approval.pop(task.id, None)):
            state.locks.extend(Lock.on(place, owner, task.history[-1].at, task.id) for place in task.places)
        if task.history[-1].action is TaskAction.REQUEST_CHANGES:
            state.seen[owner] = self._now  # The owner's silence counts only from when the work came back.
        in_hand = state.claimed if task.status is TaskStatus.CLAIMED else state.awaiting_approval
        in_hand[task.id] = owner

    def drop_for_task(self, task_id: str) -> None:
        self._state.claimed.pop(task_id, None)
        self._state.awaiting_approval.pop(task_id, None)
        self.free([lock for lock in self._state.locks if lock.task == task_id])

    def free(self, freed: list[Lock]) -> None:
        if not freed:
            return
        state, gone = self._state, set(freed)
        state.locks = [lock for lock in state.locks if lock not in gone]
        for waiter in tuple(state.waiters):
            if not lock_rules.in_the_way(state.locks, waiter.places, waiter.agent):
                state.waiters.remove(waiter)
                self._letters.add(letter_wording.about_free_paths(*waiter, last_holder=freed[0].owner))

"""Which open tasks wait on what, and when an assignee is told to start.

The plan is an index in the board's state, so that a finish need not read every open task.
"""

from collections.abc import Callable, Iterable

from agentpost._tasks import letter_wording, lock_rules
from agentpost._tasks.board_letters import LetterQueue, Request
from agentpost._tasks.board_state import BoardState, PlanEntry
from agentpost._tasks.tasks import Task, TaskStatus, TaskStep


class Plan:
    """`find` returns None for a task that is missing or damaged."""

    def __init__(self, state: BoardState, letters: LetterQueue, find: Callable[[str], Task | None]) -> None:
        self._state, self._letters, self._find = state, letters, find
        self._entries = state.plan
        self._own_steps: set[str] = set()

    def rebuild(self, tasks: Iterable[Task]) -> None:
        """Release 2.0.0 keeps no plan. It mailed each assignee at once, even if the task had to wait."""
        for task in filter(_belongs_in_plan, tasks):
            entry = _entry(task)
            self._entries[task.id] = entry._replace(is_told=not task.after and self._are_areas_free(entry))

    def is_told(self, task_id: str) -> bool:
        """Say whether the assignee knows of its task, which it does not while the letter is unread."""
        entry = self._entries.get(task_id)
        return bool(entry and entry.is_told) and not self._letters.has_unread(task_id, Request.CLAIM)

    def tell_again(self, task_id: str) -> None:
        if task_id in self._entries:
            self._letters.take_back(task_id, Request.CLAIM)
            self._entries[task_id] = self._entries[task_id]._replace(is_told=False)

    def update(self, before: Task | None, task: Task, *, is_told: bool) -> None:
        """Take in a task's newest step, for the task itself and for those that come after it."""
        self._entries.pop(task.id, None)
        self._own_steps.add(task.id)
        if _belongs_in_plan(task):
            self._entries[task.id] = _entry(task)._replace(is_told=is_told)
            self._report_cancelled(task, task.history[-1])
        if task.status.is_closed or (before and before.status.is_closed):
            for dependent in [each for each, entry in self._entries.items() if task.id in entry.after]:
                self._update_dependent(dependent, task.history[-1])

    def tell_assignees(self, has_agent: Callable[[str], bool]) -> None:
        """Mail those who can start now, and take back the letters of those who no longer can."""
        for task_id, entry in tuple(self._entries.items()):
            if not entry.assignee:
                continue
            if entry.is_waiting or not self._are_areas_free(entry):
                # An assignee that has read its letter is told again only if it tries, and is refused.
                if entry.is_told and (entry.is_waiting or not self.is_told(task_id)):
                    self.tell_again(task_id)
            elif not entry.is_told and has_agent(entry.assignee) and (task := self._find(task_id)):
                self._letters.take_back(task_id, Request.REASSIGN)
                prerequisites = list(filter(None, map(self._find, task.after)))
                by_its_step = task_id in self._own_steps
                self._letters.add(letter_wording.about_start(task, prerequisites, by_its_step=by_its_step))
                self._entries[task_id] = entry._replace(is_told=True)
        self._own_steps.clear()

    def report_removed_assignees(self, has_agent: Callable[[str], bool]) -> bool:
        """Tell the openers once, and say whether any was told."""
        assignees = {entry.assignee for entry in self._entries.values() if entry.assignee}
        removed = {name for name in assignees if not has_agent(name)}
        stranded = [
            task
            for task_id, entry in self._entries.items()
            if entry.assignee in removed
            and not self._letters.recipients(task_id, Request.REASSIGN)
            and (task := self._find(task_id))
        ]
        for task in stranded:
            self.tell_again(task.id)
            self._letters.add(letter_wording.about_removed_assignee(task))
        return bool(stranded)

    def _update_dependent(self, task_id: str, cause: TaskStep) -> None:
        if task := self._find(task_id):
            self._entries[task_id] = self._entries[task_id]._replace(is_waiting=bool(task.waits_on))
            self._report_cancelled(task, cause)

    def _report_cancelled(self, task: Task, cause: TaskStep) -> None:
        prerequisites = filter(None, map(self._find, task.waits_on))
        if not (cancelled := [each.id for each in prerequisites if each.status is TaskStatus.CANCELLED]):
            self._letters.take_back(task.id, Request.REPLAN)
        elif not self._letters.recipients(task.id, Request.REPLAN):
            self._letters.add(letter_wording.about_cancelled_prerequisites(task, cancelled, cause))

    def _are_areas_free(self, entry: PlanEntry) -> bool:
        return not (entry.areas and lock_rules.in_the_way(self._state.locks, entry.areas, entry.assignee))


def find_cycle(task: Task, find: Callable[[str], Task | None]) -> list[str]:
    """Return a chain of prerequisites that leads from a task back to itself, or an empty list."""
    chains, visited = [[task.id, each] for each in task.after], set()
    while chains:
        chain = chains.pop()
        if chain[-1] == task.id:
            return chain
        if chain[-1] not in visited and (earlier := find(chain[-1])):
            visited.add(earlier.id)
            chains.extend([*chain, each] for each in earlier.after)
    return []


def _belongs_in_plan(task: Task) -> bool:
    return task.status is TaskStatus.OPEN and bool(task.assignee or task.after)


def _entry(task: Task) -> PlanEntry:
    return PlanEntry(task.assignee, task.places, task.after, bool(task.waits_on), is_told=False)

"""Tasks, and the steps of their history."""

import re
from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from typing import Literal

import attrs

from agentpost._core.errors import InvalidInput, NotFound
from agentpost._core.letters import Verified
from agentpost._core.names import OPERATOR_NAME
from agentpost._store.checkouts import Checkout
from agentpost._tasks.places import Place

# Neither of these is a valid name, so no agent can pass for one.
OPERATOR = "(operator)"
OFFICE = "(office)"

THE_HUMAN = (OPERATOR, OPERATOR_NAME)
"""The human acts through the office's board, or through its own mailbox."""


class TaskStatus(StrEnum):
    """Where a task stands."""

    OPEN = "open"
    CLAIMED = "claimed"
    AWAITING_APPROVAL = "awaiting_approval"
    BLOCKED = "blocked"
    DONE = "done"
    CANCELLED = "cancelled"

    @property
    def is_closed(self) -> bool:
        """Whether the task is done or cancelled."""
        return self in (TaskStatus.DONE, TaskStatus.CANCELLED)

    @classmethod
    def unfinished(cls) -> "tuple[TaskStatus, ...]":
        """Return the statuses of tasks that are neither done nor cancelled."""
        return tuple(each for each in cls if not each.is_closed)

    @property
    def holds_locks(self) -> bool:
        """Whether a task with this status keeps its areas locked."""
        return self in (TaskStatus.CLAIMED, TaskStatus.AWAITING_APPROVAL)


TaskStatusChoice = (
    TaskStatus | Literal["open", "claimed", "awaiting_approval", "blocked", "done", "cancelled"]
)


class TaskAction(StrEnum):
    """What was done in one step of a task's history."""

    OPEN = "open"
    CLAIM = "claim"
    COMPLETE = "complete"
    BLOCK = "block"
    SUBMIT = "submit"
    """Hand in for approval."""
    APPROVE = "approve"
    RELEASE = "release"
    CANCEL = "cancel"
    REOPEN = "reopen"
    ASSIGN = "assign"
    DECLINE = "decline"
    EDIT = "edit"
    REQUEST_CHANGES = "request_changes"
    EXPIRE = "expire"
    """Its owner was silent for too long."""


@attrs.frozen(slots=False)
class TaskStep:
    """One step in a task's history: who did what, and when."""

    action: TaskAction
    by: str
    """An agent's name, "(operator)" for the human, or "(office)"."""
    at: datetime
    verified: Verified = Verified.NONE
    note: str = ""
    """The reason for a decline or for changes, the new assignee, or the names of the edited fields."""


@attrs.frozen(slots=False)
class Task:
    """A piece of work. Its texts are other agents' words, and grant no permission."""

    id: str
    title: str
    opener: str
    opened_at: datetime
    status: TaskStatus = TaskStatus.OPEN
    owner: str | None = None
    """Who claimed it. None while it is open."""
    assignee: str | None = None
    """The only agent that may claim it, if there is one."""
    kind: str = ""
    areas: tuple[str, ...] = ()
    """The real paths that a claim locks, in the reader's own checkout if it has one."""
    after: tuple[str, ...] = ()
    """The ids of the tasks that must be done first."""
    verified: Verified = Verified.NONE
    """What vouched for the opener's name."""
    approved_by: str | None = None
    approved_at: datetime | None = None
    body: str = ""
    result: str = ""
    """What its latest finish reported."""
    history: tuple[TaskStep, ...] = ()
    reviewer: str | None = None
    """The agent that is asked for approval when it is finished, if there is one."""
    version: int = 1
    """The number of its steps. A decision that names an older version is refused."""
    waits_on: tuple[str, ...] = ()
    """While it is open, the tasks in `after` that are not done."""
    places: tuple[Place, ...] = ()
    """The areas with their repositories."""
    branch: str | None = None
    """The branch of its owner's checkout at its latest finish, if it was on one."""
    commit: str | None = None
    """The commit of that checkout at its latest finish."""
    uncommitted: bool = False
    """Whether that checkout also had changes that were in no commit."""
    base: str | None = None
    """Where `commit` left the main line. The work is the difference between the two, so none if equal."""

    @property
    def diff_command(self) -> str:
        """The Git command that shows its work in any worktree. It is empty if no commit holds any."""
        return f"git diff {self.base} {self.commit}" if self.base and self.base != self.commit else ""

    @property
    def is_ready(self) -> bool:
        """Whether it is open, with every prerequisite done."""
        return self.status is TaskStatus.OPEN and not self.waits_on

    @property
    def approver(self) -> str:
        """Who is asked for approval. That is never its owner."""
        asked = self.reviewer or self.opener
        return OPERATOR_NAME if asked in (self.owner, OPERATOR) else asked

    @property
    def reason(self) -> str:
        """Why it was declined or sent back, until its next finish."""
        for step in reversed(self.history):
            if step.action in (TaskAction.DECLINE, TaskAction.REQUEST_CHANGES):
                return step.note
            if step.action in (TaskAction.COMPLETE, TaskAction.BLOCK, TaskAction.SUBMIT):
                break
        return ""

    @property
    def earlier_reasons(self) -> tuple[str, ...]:
        """Why it was sent back before its latest finish, oldest first."""
        reasons = tuple(step.note for step in self.history if step.action is TaskAction.REQUEST_CHANGES)
        return reasons[:-1] if reasons and reasons[-1] == self.reason else reasons

    def concerns(self, agent: str) -> bool:
        """Say whether it is an agent's own, or is unfinished work that it has been given or has given."""
        if self.status.is_closed:
            return agent == self.owner
        is_to_approve = self.status is TaskStatus.AWAITING_APPROVAL and agent == self.approver
        return is_to_approve or agent in (self.owner, self.assignee, self.opener)


def with_places(task: Task, places: Iterable[Place]) -> Task:
    chosen = tuple(places)
    return attrs.evolve(task, places=chosen, areas=tuple(place.path for place in chosen))


def in_checkout(task: Task, checkout: Checkout | None) -> Task:
    """Return the task with its areas in this checkout, where they are in its repository."""
    if not (checkout and task.places):
        return task
    return with_places(task, (place.moved_to(checkout) for place in task.places))


def is_task_id(text: str) -> bool:
    return re.fullmatch("t-[0-9a-f]{12}", text) is not None


def check_task_id(typed: object) -> str:
    if isinstance(typed, str) and is_task_id(normal := typed.strip().lower()):
        return normal
    if isinstance(typed, Task):
        raise InvalidInput("This takes an id, not the Task. Pass its `.id`.")
    raise no_such_task(typed)


def no_such_task(typed: object) -> NotFound:
    return NotFound(f"There is no task {typed!r:.80}. Copy an id from `agentpost tasks`.")

"""The life of a task: every step that it can take, and who may take it."""

from collections.abc import Iterable
from enum import Enum

import attrs

from agentpost._core.errors import AgentPostError, TaskNotClaimable, TaskNotFinishable
from agentpost._tasks.tasks import OFFICE, OPERATOR, Task, TaskStep
from agentpost._tasks.tasks import TaskAction as Action
from agentpost._tasks.tasks import TaskStatus as Status


class Who(Enum):
    """The values complete the sentence "Only ... can"."""

    ASSIGNEE = "its assignee, {task.assignee},"
    OWNER = "its owner, {task.owner},"
    OPENER = "its opener, {task.opener}, or the operator"
    NOT_OWNER = "somebody other than its owner, {task.owner},"
    THE_OFFICE = "the office"


_OWNED = (Status.CLAIMED, Status.AWAITING_APPROVAL, Status.BLOCKED)

TRANSITIONS: dict[Action, tuple[tuple[Status, ...], Status, Who]] = {
    # action: from, to, by
    Action.CLAIM: ((Status.OPEN,), Status.CLAIMED, Who.ASSIGNEE),
    Action.COMPLETE: ((Status.CLAIMED,), Status.DONE, Who.OWNER),
    Action.BLOCK: ((Status.CLAIMED,), Status.BLOCKED, Who.OWNER),
    Action.SUBMIT: ((Status.CLAIMED,), Status.AWAITING_APPROVAL, Who.OWNER),
    Action.APPROVE: ((Status.AWAITING_APPROVAL,), Status.DONE, Who.NOT_OWNER),
    Action.RELEASE: (_OWNED, Status.OPEN, Who.OWNER),
    Action.CANCEL: ((Status.OPEN, *_OWNED), Status.CANCELLED, Who.OPENER),
    Action.REOPEN: ((*_OWNED, Status.DONE, Status.CANCELLED), Status.OPEN, Who.OPENER),
    Action.EXPIRE: ((Status.CLAIMED,), Status.OPEN, Who.THE_OFFICE),
}

FINISHES = {
    Status.DONE: Action.COMPLETE,
    Status.BLOCKED: Action.BLOCK,
    Status.AWAITING_APPROVAL: Action.SUBMIT,
}


def advance(task: Task, step: TaskStep, result: str = "") -> Task:
    """Return the task after this step. A repeat of the step that was just taken returns `task` itself."""
    sources, target, who = TRANSITIONS[step.action]
    if _is_repeat(task, step) and result in ("", task.result):
        return task
    if task.status not in sources:
        raise _refusal(task, step, f"it is {_state(task)}. {_remedy(task, step)}")
    if not _is_allowed(task, step.by, who):
        raise _refusal(task, step, f"only {who.value.format(task=task)} can. {_see(task)}")

    moved = attrs.evolve(task, status=target, history=(*task.history, step))
    if target is Status.OPEN:  # Back on the board, it is anybody's, and an old approval counts no more.
        return attrs.evolve(moved, owner=None, assignee=None, approved_by=None, approved_at=None)
    if step.action is Action.CLAIM:
        return attrs.evolve(moved, owner=step.by)
    if step.action is Action.APPROVE:
        return attrs.evolve(moved, approved_by=step.by, approved_at=step.at)
    return attrs.evolve(moved, result=result) if step.action in FINISHES.values() else moved


def taken_back(task: Task, step: TaskStep) -> Task:
    """Return the task open to anybody, whatever its state. Only the removal of its agent does that."""
    history = (*task.history, step)
    return attrs.evolve(task, status=Status.OPEN, owner=None, assignee=None, history=history)


def require_done(task: Task, prerequisites: Iterable[Task]) -> None:
    if waiting := [f"{each.id} ({each.status})" for each in prerequisites if each.status is not Status.DONE]:
        raise TaskNotClaimable(
            f"Task {task.id} cannot be claimed yet: it comes after {', '.join(waiting)}. "
            "Claim it once that is done. A cancelled task must first be reopened by its opener."
        )


def _is_repeat(task: Task, step: TaskStep) -> bool:
    last = task.history[-1]
    if (last.action, step.action) == (Action.APPROVE, Action.SUBMIT):  # The approval overtook the retry.
        last = task.history[-2]
    return (last.action, last.by) == (step.action, step.by)


def _is_allowed(task: Task, actor: str, who: Who) -> bool:
    return {
        Who.ASSIGNEE: task.assignee in (None, actor),
        Who.OWNER: actor == task.owner,
        Who.OPENER: actor in (task.opener, OPERATOR),
        Who.NOT_OWNER: actor != task.owner,
        Who.THE_OFFICE: actor == OFFICE,
    }[who]


def _refusal(task: Task, step: TaskStep, reason: str) -> AgentPostError:
    kind = TaskNotClaimable if step.action is Action.CLAIM else TaskNotFinishable
    verb = "finish" if step.action in FINISHES.values() else step.action
    return kind(f"{step.by} cannot {verb} task {task.id}: {reason}")


def _state(task: Task) -> str:
    if task.history[-1].action is Action.EXPIRE:
        return "open again, because its owner was silent for too long"
    return f"{task.status} (owner: {task.owner})" if task.owner else task.status


def _remedy(task: Task, step: TaskStep) -> str:
    if task.status is Status.OPEN and step.action in FINISHES.values():
        return f"Claim it first: `agentpost task-claim {task.id}`."
    if task.status in (Status.BLOCKED, Status.AWAITING_APPROVAL) and step.by == task.owner:
        return f"To work on it again, run `agentpost task-release {task.id}` and claim it."
    return _see(task)


def _see(task: Task) -> str:
    return f"See `agentpost task-show {task.id}`."

"""The life of a task: every step that it can take, and who may take it."""

from collections.abc import Iterable, Mapping
from enum import Enum
from typing import Any

import attrs

from agentpost._core.errors import AgentPostError, InvalidInput, TaskNotClaimable, TaskNotFinishable
from agentpost._tasks.tasks import OFFICE, OPERATOR, THE_HUMAN, Task, TaskStep
from agentpost._tasks.tasks import TaskAction as Action
from agentpost._tasks.tasks import TaskStatus as Status


class Who(Enum):
    """The values complete the sentence "Only ... can"."""

    ASSIGNEE = "its assignee, {task.assignee},"
    NAMED_ASSIGNEE = "the agent that it is assigned to"
    OWNER = "its owner, {task.owner},"
    OPENER = "its opener, {task.opener}, or the operator"
    APPROVER = "its opener ({task.opener}) or the operator"
    REVIEWER = "its reviewer ({task.reviewer}), its opener or the operator"
    THE_OPERATOR = "the operator"
    THE_OFFICE = "the office"


_OWNED = (Status.CLAIMED, Status.AWAITING_APPROVAL, Status.BLOCKED)

TRANSITIONS: dict[Action, tuple[tuple[Status, ...], Status, Who]] = {
    # action: from, to, by
    Action.CLAIM: ((Status.OPEN,), Status.CLAIMED, Who.ASSIGNEE),
    Action.COMPLETE: ((Status.CLAIMED,), Status.DONE, Who.OWNER),
    Action.BLOCK: ((Status.CLAIMED,), Status.BLOCKED, Who.OWNER),
    Action.SUBMIT: ((Status.CLAIMED,), Status.AWAITING_APPROVAL, Who.OWNER),
    Action.APPROVE: ((Status.AWAITING_APPROVAL,), Status.DONE, Who.APPROVER),
    Action.REQUEST_CHANGES: ((Status.AWAITING_APPROVAL,), Status.CLAIMED, Who.APPROVER),
    Action.ASSIGN: ((Status.OPEN, Status.BLOCKED), Status.OPEN, Who.OPENER),
    Action.DECLINE: ((Status.OPEN,), Status.OPEN, Who.NAMED_ASSIGNEE),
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


def advance(task: Task, step: TaskStep, result: str = "", version: int | None = None) -> Task:
    """Return the task after this step. A repeat of the step that was just taken returns `task` itself."""
    if step.action is Action.COMPLETE and _needs_approval(task):
        step = attrs.evolve(step, action=Action.SUBMIT)
    sources, target, who = TRANSITIONS[step.action]
    if _is_repeat(task, step) and result in ("", task.result) and version in (None, task.version - 1):
        return task
    if version not in (None, task.version):
        raise _refusal(task, step, f"it has changed: you saw version {version}. {_now(task)}")
    if task.status not in sources:
        raise _refusal(task, step, f"it is {_state(task)}. {_remedy(task, step)}")
    _require_allowed(task, step, _deciders(task) if who is Who.APPROVER else who)
    if step.action is Action.CLAIM and step.by == task.reviewer:
        raise _refusal(task, step, f"{step.by} is its reviewer. {_see(task)}")

    moved = _with_step(task, step, status=target)
    if target is Status.OPEN:  # Back on the board, it has no owner, and an old approval counts no more.
        assignee = step.note if step.action is Action.ASSIGN else None
        reset = attrs.evolve(moved, owner=None, assignee=assignee, approved_by=None, approved_at=None)
        return (
            task if assignee and (task.status, task.assignee) == (target, assignee) else check_reviewer(reset)
        )
    if step.action is Action.CLAIM:
        return attrs.evolve(moved, owner=step.by)
    if step.action is Action.APPROVE:
        return attrs.evolve(moved, approved_by=step.by, approved_at=step.at)
    return attrs.evolve(moved, result=result) if step.action in FINISHES.values() else moved


def edit(task: Task, step: TaskStep, fields: Mapping[str, Any]) -> Task:
    """Return the task with these fields. If none is new, return `task` itself."""
    _require_allowed(task, step, Who.OPENER)
    if not (new := {name: value for name, value in fields.items() if value != getattr(task, name)}):
        return task
    if "reviewer" in new and task.reviewer in THE_HUMAN and step.by not in THE_HUMAN:
        raise _refusal(task, step, "the operator is its reviewer, and only the operator can change that.")
    if task.status.is_closed:
        raise _refusal(task, step, f"it is {task.status}. Reopen it first.")
    if task.status.holds_locks and new.keys() & {"areas", "after"}:
        reason = f"it is {_state(task)}, so its areas and prerequisites are fixed. Reopen it first."
        raise _refusal(task, step, reason)
    return check_reviewer(_with_step(task, attrs.evolve(step, note=", ".join(new)), **new))


def check_reviewer(task: Task) -> Task:
    if task.reviewer and task.reviewer in (task.assignee, task.owner):
        raise InvalidInput(f"{task.reviewer} cannot both do a task and review it. Name another agent.")
    return task


def taken_back(task: Task, step: TaskStep) -> Task:
    """Return the task open to anybody, whatever its state. Only the removal of its agent does that."""
    return _with_step(task, step, status=Status.OPEN, owner=None, assignee=None)


def without_roles_of(task: Task, removed: str) -> Task:
    """Pass on what a removed agent opened or was to review. A review is never just dropped."""
    opener = OPERATOR if task.opener == removed else task.opener
    stand_in = OPERATOR if opener in (task.owner, task.assignee) else opener
    return attrs.evolve(task, opener=opener, reviewer=stand_in if task.reviewer == removed else task.reviewer)


def lapsed_owner(task: Task) -> str | None:
    """Return the agent that lost the task by its silence, if nothing has happened to the task since."""
    if task.history[-1].action is not Action.EXPIRE:
        return None
    return next(step.by for step in reversed(task.history) if step.action is Action.CLAIM)


def unseen_result(task: Task, step: TaskStep) -> AgentPostError:
    return _refusal(task, step, f"it was resubmitted, and you have not seen the new result. {_now(task)}")


def require_nothing_new(task: Task, step: TaskStep, commit: str | None) -> None:
    """Refuse a second finish that brings a later commit, since its owner would think that was handed in.

    After a clean finish that needs no approval, a later commit is other work, and the repeat is a retry.
    """
    if not (commit and task.commit) or commit == task.commit:
        return
    if task.status is Status.AWAITING_APPROVAL:
        remedy = f"ask {task.approver} to send it back"
    elif task.uncommitted and task.status is Status.DONE:
        remedy = f"tell {task.opener}, who can merge it or reopen the task"
    else:
        return
    reason = f"it was finished at commit {task.commit[:12]}, and that stands."
    raise _refusal(task, step, f"{reason} To hand in {commit[:12]}, {remedy}.")


def require_done(task: Task, prerequisites: Iterable[Task]) -> None:
    if waiting := [f"{each.id} ({each.status})" for each in prerequisites if each.status is not Status.DONE]:
        raise TaskNotClaimable(
            f"Task {task.id} cannot be claimed yet: it comes after {', '.join(waiting)}. "
            "Claim it once that is done. If that is cancelled, the opener must reopen it or edit this task."
        )


def _deciders(task: Task) -> Who:
    if task.approver in THE_HUMAN:
        return Who.THE_OPERATOR
    return Who.REVIEWER if task.reviewer else Who.APPROVER


def _needs_approval(task: Task) -> bool:
    """Work that was sent back must be approved too, until it is or another agent claims it."""
    for step in reversed(task.history):
        if step.action is Action.REQUEST_CHANGES:
            return True
        # A finish that is retried just after its approval must still count as a submission.
        is_old_approval = step.action is Action.APPROVE and step is not task.history[-1]
        if is_old_approval or (step.action is Action.CLAIM and step.by != task.owner):
            break
    return bool(task.reviewer)


def _with_step(task: Task, step: TaskStep, **fields: Any) -> Task:
    return attrs.evolve(task, history=(*task.history, step), version=len(task.history) + 1, **fields)


def _is_repeat(task: Task, step: TaskStep) -> bool:
    if step.action is Action.CLAIM:
        return (task.status, task.owner) == (Status.CLAIMED, step.by)
    *earlier, last = (each for each in task.history if each.action is not Action.EDIT)
    if (last.action, step.action) == (Action.APPROVE, Action.SUBMIT):  # The approval overtook the retry.
        last = earlier[-1]
    return (last.action, last.by, last.note) == (step.action, step.by, step.note)


def _require_allowed(task: Task, step: TaskStep, who: Who) -> None:
    actor = step.by
    is_allowed = {
        Who.ASSIGNEE: task.assignee in (None, actor),
        Who.NAMED_ASSIGNEE: actor == task.assignee,
        Who.OWNER: actor == task.owner,
        Who.OPENER: actor in (task.opener, *THE_HUMAN),
        Who.APPROVER: actor != task.owner and actor in (task.opener, *THE_HUMAN),
        Who.REVIEWER: actor != task.owner and actor in (task.reviewer, task.opener, *THE_HUMAN),
        Who.THE_OPERATOR: actor in THE_HUMAN,
        Who.THE_OFFICE: actor == OFFICE,
    }[who]
    if not is_allowed:
        limit = ", and never its owner" if who in (Who.APPROVER, Who.REVIEWER) else ""
        raise _refusal(task, step, f"only {who.value.format(task=task)} can{limit}. {_see(task)}")


def _refusal(task: Task, step: TaskStep, reason: str) -> AgentPostError:
    kind = TaskNotClaimable if step.action is Action.CLAIM else TaskNotFinishable
    verb = "finish" if step.action in FINISHES.values() else step.action.replace("_changes", " changes to")
    return kind(f"{step.by} cannot {verb} task {task.id}: {reason}")


def _state(task: Task) -> str:
    if task.history[-1].action is Action.EXPIRE:
        return "open again, because its owner was silent for too long"
    return f"{task.status} (owner: {task.owner})" if task.owner else task.status


def _remedy(task: Task, step: TaskStep) -> str:
    if task.status is Status.OPEN and step.action in FINISHES.values():
        return f"Claim it first: `agentpost task-claim {task.id}`."
    if task.status.holds_locks and step.action is Action.ASSIGN:
        return f"To take it from its owner, first run `agentpost task-reopen {task.id}`."
    if step.action is Action.DECLINE and step.by == task.owner:
        return f"To give it back, run `agentpost task-release {task.id}`."
    if task.status in (Status.BLOCKED, Status.AWAITING_APPROVAL) and step.by == task.owner:
        return f"To work on it again, run `agentpost task-release {task.id}` and claim it."
    return _see(task)


def _now(task: Task) -> str:
    return f"It is now at version {task.version}, and {_state(task)}. {_see(task)}"


def _see(task: Task) -> str:
    return f"See `agentpost task-show {task.id}`."

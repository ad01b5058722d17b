"""Who is told of a change on the board, and in what words.

Every letter needs a sender with a mailbox. So what the office or the operator does goes out, unverified,
in the name of the agent that a reply should reach, and says so.
"""

from collections.abc import Sequence

from agentpost._core.checks import MAX_LINE
from agentpost._core.letters import Notify
from agentpost._tasks.board_letters import BoardLetter
from agentpost._tasks.tasks import OFFICE, OPERATOR, Task, TaskAction, TaskStatus

_BODY_SHOWN = 100_000
_PATHS_SHOWN = 50
_BY_THE_BOARD = "\n\n(The task board sent this by itself.)"


def about_step(before: Task | None, task: Task) -> list[BoardLetter]:
    """Return the letters that a task's newest step causes."""
    step = task.history[-1]
    worker = before and (before.owner or before.assignee)
    show = f"See `agentpost task-show {task.id}`."
    match step.action:
        case TaskAction.OPEN if task.assignee:
            return [_about_task(task, task.assignee, "assigned", _assignment(task))]
        case TaskAction.COMPLETE | TaskAction.BLOCK | TaskAction.SUBMIT:
            body = task.result if task.result.strip() else f"Task {task.id} is {task.status}. {show}"
            return [_about_task(task, task.opener, task.status, body)]
        case TaskAction.RELEASE if before and before.assignee:
            return [
                _about_task(
                    task, task.opener, "released", f"{step.by} gave it back. Anybody may claim it. {show}"
                )
            ]
        case TaskAction.APPROVE if worker:
            return [_about_task(task, worker, "approved", f"{step.by} approved it, so it is done. {show}")]
        case TaskAction.CANCEL | TaskAction.REOPEN if worker:
            what = "cancelled" if step.action is TaskAction.CANCEL else "reopened"
            body = f"{step.by} {what} it. It is no longer yours, and holds no locks. {show}"
            is_under_way = before and before.status.holds_locks
            return [_about_task(task, worker, what, body, Notify.IMMEDIATE if is_under_way else Notify.IDLE)]
        case TaskAction.EXPIRE if worker and worker != task.opener:
            body = f"Its owner, {worker}, was silent for too long. Anybody may claim it. {show}"
            return [_about_task(task, task.opener, "reopened", body)._replace(sender=worker)]
    return []


def about_removal(task: Task, removed: str) -> BoardLetter:
    body = f"{removed} was removed. Anybody may claim it. See `agentpost task-show {task.id}`."
    return _about_task(task, task.opener, "reopened", body)


def about_loss(owner: str, tasks: Sequence[Task], paths: Sequence[str]) -> BoardLetter:
    """Tell a silent agent, in one letter, all that it has lost."""
    lost = _bullets(
        [*(f"task {task.id} (reopened)" for task in tasks), *(f"lock on {path}" for path in paths)]
    )
    body = f"You were silent for too long, and lost:\n\n{lost}\n\nClaim or lock again before you edit more."
    sender, task = (tasks[0].opener, tasks[0].id) if tasks else (owner, None)
    subject = f"You lost task {task}" if task else "You lost locks"
    return BoardLetter(sender, owner, subject, body + _BY_THE_BOARD, task, Notify.IMMEDIATE, resets_hops=True)


def about_broken_locks(owner: str, paths: Sequence[str]) -> BoardLetter:
    body = f"The operator freed your locks on:\n\n{_bullets(paths)}\n\nLock again before you edit more."
    body += _BY_THE_BOARD
    return BoardLetter(owner, owner, "You lost locks", body, None, Notify.IMMEDIATE, resets_hops=True)


def about_free_paths(agent: str, paths: Sequence[str], task: str | None, last_holder: str) -> BoardLetter:
    how = f"`agentpost task-claim {task}`" if task else "`agentpost lock PATH`"
    body = f"What you waited for is free:\n\n{_bullets(paths)}\n\nNothing is reserved. Take it with {how}."
    return BoardLetter(last_holder, agent, f"Free now: {paths[0]}"[:MAX_LINE], body + _BY_THE_BOARD, task)


def without_texts(letter: BoardLetter) -> tuple[str, str]:
    """Return a subject and a body that only point to the news, and hold nobody's words."""
    command = f"task-show {letter.task}" if letter.task else "locks"
    subject = f"Task {letter.task} has changed" if letter.task else "Locks have changed"
    return subject, f"The secret filter held back this letter's text. See `agentpost {command}`."


def _about_task(
    task: Task, recipient: str, what: str, body: str, notify: Notify = Notify.IDLE
) -> BoardLetter:
    step = task.history[-1]
    subject = f"Task {task.id} {what}: {task.title}"[:MAX_LINE]
    if step.by in (OPERATOR, OFFICE):
        return BoardLetter(
            task.opener, recipient, subject, body + _BY_THE_BOARD, task.id, notify, resets_hops=True
        )
    notify = Notify.SILENT if recipient == step.by else notify  # An agent's own step must not wake it.
    is_done = task.status is TaskStatus.DONE
    return BoardLetter(step.by, recipient, subject, body, task.id, notify, step.verified, resets_hops=is_done)


def _assignment(task: Task) -> str:
    parts = [task.title, task.body[:_BODY_SHOWN]]
    if len(task.body) > _BODY_SHOWN:
        parts.append(f"(Cut short. Read it all with `agentpost task-show {task.id}`.)")
    if task.areas:
        parts.append(f"Claiming it locks:\n{_bullets(task.areas)}")
    if task.after:
        parts.append(f"These must be done first:\n{_bullets(task.after)}")
    parts.append(
        f"Start with `agentpost task-claim {task.id}`. "
        f"End with `agentpost task-finish {task.id} --status done --result TEXT`."
    )
    return "\n\n".join(filter(None, parts))


def _bullets(items: Sequence[str]) -> str:
    rest = [f"and {len(items) - _PATHS_SHOWN} more"] if len(items) > _PATHS_SHOWN else []
    return "\n".join(f"- {item}" for item in [*items[:_PATHS_SHOWN], *rest])

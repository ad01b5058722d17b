"""Who is told of a change on the board, and in what words.

Every letter needs a sender with a mailbox. So what the office does goes out, unverified, in the name of the
agent that a reply should reach, and says so. A letter in the operator's name quotes no agent's words.
"""

from collections.abc import Sequence

from agentpost._core.checks import MAX_LINE
from agentpost._core.letters import Notify, Verified
from agentpost._core.names import OPERATOR_NAME
from agentpost._tasks.board_letters import BoardLetter, Request
from agentpost._tasks.places import Place
from agentpost._tasks.tasks import OFFICE, OPERATOR, THE_HUMAN, Task, TaskAction, TaskStatus, TaskStep

_BODY_SHOWN = 100_000
_PATHS_SHOWN = 50
_TAKEN_AWAY = {TaskAction.CANCEL: "cancelled", TaskAction.REOPEN: "reopened", TaskAction.ASSIGN: "reassigned"}
_BY_THE_BOARD = "\n\n(The task board sent this by itself.)"


def about_step(before: Task | None, task: Task, *, assignee_knows: bool) -> list[BoardLetter]:
    """Return the letters that a task's newest step causes, except the assignee's call to start."""
    step = task.history[-1]
    if before is None or (step.by, step.action) == (OFFICE, TaskAction.REOPEN):
        return []
    letters = _to_worker(before, task, assignee_knows), _to_opener(before, task), _to_approver(before, task)
    return list(filter(None, letters))


def _to_worker(before: Task, task: Task, assignee_knows: bool) -> BoardLetter | None:
    step, worker = task.history[-1], before.owner or before.assignee
    if not worker:
        return None
    match step.action:
        case TaskAction.APPROVE:
            letter = _about_task(
                task, worker, "approved", f"{_who(step)} approved it, so it is done. {_see(task)}"
            )
            # After a review the opener is woken to carry on, and the author has nothing left to do.
            return _silent(letter) if task.reviewer and worker != task.opener else letter
        case TaskAction.REQUEST_CHANGES:
            body = (
                f"{_shortened(task, step.note)}\n\nIt is still yours, with its locks. {_how_to_finish(task)}"
            )
            return _about_task(task, worker, "needs changes", body, Request.REWORK)
        case TaskAction.EDIT if before.owner or assignee_knows:
            is_at_work = task.status is TaskStatus.CLAIMED and {"title", "body"} & set(step.note.split(", "))
            letter = _about_task(
                task, worker, "edited", f"{_who(step)} changed its {step.note}. {_see(task)}"
            )
            return letter._replace(request=Request.REWORK) if is_at_work else _silent(letter)
        case TaskAction.CANCEL | TaskAction.REOPEN | TaskAction.ASSIGN if (
            worker != task.assignee or task.status.is_closed
        ):
            what = _TAKEN_AWAY[step.action]
            body = f"{_who(step)} {what} it. It is no longer yours, and holds no locks. {_see(task)}"
            letter = _about_task(task, worker, what, body)
            if before.status.holds_locks and worker != step.by:
                return letter._replace(notify=Notify.IMMEDIATE)
            return letter if before.owner or assignee_knows else _silent(letter)
    return None


def _to_opener(before: Task, task: Task) -> BoardLetter | None:
    step = task.history[-1]
    match step.action:
        case TaskAction.COMPLETE:
            return _about_task(task, task.opener, "done", _result(task))
        case TaskAction.APPROVE if task.opener not in (_mailbox_of(step), task.owner):
            return _about_task(task, task.opener, "done", _result(task), quoted=task.owner)
        case TaskAction.BLOCK:
            return _about_task(task, task.opener, "blocked", _result(task), Request.REASSIGN)
        case TaskAction.RELEASE if before.assignee:
            body = f"{step.by} gave it back. Anybody may claim it. {_see(task)}"
            return _about_task(task, task.opener, "released", body, Request.REASSIGN)
        case TaskAction.DECLINE:
            body = f"{_shortened(task, step.note)}\n\nAnybody may claim it. {_how_to_assign(task)}"
            return _about_task(task, task.opener, "declined", body, Request.REASSIGN)
        case TaskAction.EXPIRE if before.owner and before.owner != task.opener:
            body = f"Its owner, {before.owner}, was silent for too long. Anybody may claim it. {_see(task)}"
            return _about_task(task, task.opener, "reopened", body, Request.FIND_OWNER)._replace(
                sender=before.owner
            )
    return None


def _to_approver(before: Task, task: Task) -> BoardLetter | None:
    if task.status is not TaskStatus.AWAITING_APPROVAL or (before.status, before.reviewer) == (
        task.status,
        task.reviewer,
    ):
        return None
    # Without a reviewer the body is the result alone, which programs may parse.
    body = _review_request(task) if task.reviewer else _result(task)
    return _about_task(task, task.approver, task.status, body, Request.REVIEW, quoted=task.owner)


def about_start(task: Task, prerequisites: Sequence[Task], *, by_its_step: bool) -> BoardLetter:
    """Tell the assignee to start: because of the task's newest step, or because its way has cleared."""
    assignee, body = task.assignee or "", _assignment(task, prerequisites)
    if by_its_step:
        return _about_task(task, assignee, "assigned", body, Request.CLAIM, quoted=task.opener)
    return _by_the_board(task, assignee, "ready", body, Request.CLAIM)._replace(resets_hops=bool(task.after))


def about_cancelled_prerequisites(task: Task, cancelled: Sequence[str], cause: TaskStep) -> BoardLetter:
    body = (
        f"It can never start, because these prerequisites are cancelled:\n\n{_bullets(cancelled)}\n\n"
        f"Reopen them, cancel it too, or change them with `agentpost task-edit {task.id} --after IDS`."
    )
    letter = _by_the_board(task, task.opener, "is stuck", body, Request.REPLAN)
    return _silent(letter)._replace(resets_hops=False) if cause.by == task.opener else letter


def about_removal(task: Task, removed: str) -> BoardLetter:
    body = f"{removed} was removed. Anybody may claim it. {_see(task)}"
    return _by_the_board(task, task.opener, "reopened", body, Request.FIND_OWNER)


def about_removed_assignee(task: Task) -> BoardLetter:
    body = f"Its assignee, {task.assignee}, was removed. {_how_to_assign(task)}"
    return _by_the_board(task, task.opener, "is stuck", body, Request.REASSIGN)


def about_removed_reviewer(task: Task, removed: str, stand_in: str) -> BoardLetter:
    body = f"Its reviewer, {removed}, was removed, so the review falls to you.\n\n{_review_request(task)}"
    return _by_the_board(task, stand_in, task.status, body, Request.REVIEW)


def about_closed_session(task: Task, owner: str) -> list[BoardLetter]:
    body = (
        f"The session of its owner, {owner}, has closed. The task stays with {owner} for now. To hand it on, "
        f"run `agentpost task-reopen {task.id}`, then `agentpost task-assign {task.id} AGENT`."
    )
    letter = _by_the_board(task, task.opener, "has an absent owner", body, Request.CHECK_ON_OWNER)
    return [] if owner == task.opener else [letter._replace(sender=owner)]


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
    return BoardLetter(
        OPERATOR_NAME,
        owner,
        "You lost locks",
        body,
        None,
        Notify.IMMEDIATE,
        Verified.FOLDER,
        resets_hops=True,
    )


def about_free_paths(agent: str, places: Sequence[Place], task: str | None, last_holder: str) -> BoardLetter:
    paths = [place.label for place in places]
    how = f"`agentpost task-claim {task}`" if task else "`agentpost lock PATH`"
    body = f"What you waited for is free:\n\n{_bullets(paths)}\n\nNothing is reserved. Take it with {how}."
    subject = f"Free now: {paths[0]}"[:MAX_LINE]
    return BoardLetter(last_holder, agent, subject, body + _BY_THE_BOARD, task, request=Request.CLAIM)


def without_texts(letter: BoardLetter) -> tuple[str, str]:
    """Return a subject and a body that only point to the news, and hold nobody's words."""
    command = f"task-show {letter.task}" if letter.task else "locks"
    subject = f"Task {letter.task} has changed" if letter.task else "Locks have changed"
    return subject, f"The secret filter held back this letter's text. See `agentpost {command}`."


def _about_task(
    task: Task,
    recipient: str,
    what: str,
    body: str,
    request: Request | None = None,
    *,
    quoted: str | None = None,
) -> BoardLetter:
    """Write in the name of whoever took the task's newest step. `quoted` is whose words the body holds."""
    step = task.history[-1]
    letter = _by_the_board(task, recipient, what, body, request)
    if step.by == OFFICE:
        return letter
    if step.by not in THE_HUMAN:
        letter = letter._replace(resets_hops=task.status is TaskStatus.DONE)
    elif quoted and quoted != OPERATOR_NAME:
        return letter._replace(sender=quoted)
    elif task.opener != OPERATOR_NAME:
        letter = letter._replace(subject=f"Task {task.id} {what}")  # The title is an agent's text.
    verified = Verified.FOLDER if step.by == OPERATOR else step.verified
    letter = letter._replace(sender=_mailbox_of(step), body=body, verified=verified)
    return _silent(letter) if recipient == letter.sender else letter  # An agent's own step must not wake it.


def _mailbox_of(step: TaskStep) -> str:
    return OPERATOR_NAME if step.by == OPERATOR else step.by


def _who(step: TaskStep) -> str:
    return "The operator" if step.by in THE_HUMAN else step.by


def _by_the_board(task: Task, recipient: str, what: str, body: str, request: Request | None) -> BoardLetter:
    subject = f"Task {task.id} {what}: {task.title}"[:MAX_LINE]
    return BoardLetter(
        task.opener,
        recipient,
        subject,
        body + _BY_THE_BOARD,
        task.id,
        resets_hops=True,
        request=request,
        metadata=_finish_metadata(task) or None,
    )


def _silent(letter: BoardLetter) -> BoardLetter:
    return letter._replace(notify=Notify.SILENT)


def _result(task: Task) -> str:
    return task.result if task.result.strip() else f"Task {task.id} is {task.status}. {_see(task)}"


def _review_request(task: Task) -> str:
    decision = f"{task.id} --version {task.version}"
    parts = [
        _shortened(task, _result(task)),
        _where_it_is(task),
        task.base and _what_it_brings(task),
        task.body and f"`agentpost task-show {task.id}` says what was asked for.",
        f"Accept it with `agentpost task-approve {decision}`, "
        f"or send it back with `agentpost task-changes {decision} --reason TEXT`.",
    ]
    return "\n\n".join(filter(None, parts))


def _what_it_brings(task: Task) -> str:
    if task.diff_command:
        return f"`{task.diff_command}` shows what it brings to the main line."
    return "The main line already has that commit, so there is no diff to read."


def _where_it_is(task: Task) -> str:
    if not task.commit:
        return ""
    branch = f" on the branch {task.branch}" if task.branch else ""
    rest = " Its checkout also had uncommitted changes." if task.uncommitted else ""
    return f"It was finished at commit {task.commit}{branch}.{rest}"


def _finish_metadata(task: Task) -> dict[str, str]:
    """The body of a result is the result alone, so the commit goes beside it."""
    if task.status in (TaskStatus.OPEN, TaskStatus.CLAIMED, TaskStatus.CANCELLED):
        return {}
    facts = {"branch": task.branch, "commit": task.commit, "uncommitted": task.uncommitted and "true"}
    return {name: text for name, text in facts.items() if text}


def _shortened(task: Task, text: str) -> str:
    rest = f"\n\n(Cut short. Read it all with `agentpost task-show {task.id}`.)"
    return text if len(text) <= _BODY_SHOWN else text[:_BODY_SHOWN] + rest


def _see(task: Task) -> str:
    return f"See `agentpost task-show {task.id}`."


def _how_to_assign(task: Task) -> str:
    return f"Give it to another agent with `agentpost task-assign {task.id} AGENT`."


def _how_to_finish(task: Task) -> str:
    return f"End with `agentpost task-finish {task.id} --status done --result TEXT`."


def _assignment(task: Task, prerequisites: Sequence[Task]) -> str:
    parts = [task.title, _shortened(task, task.body)]
    if task.areas:
        parts.append(f"Claiming it locks:\n{_bullets([place.label for place in task.places])}")
    if prerequisites:
        finished = [_prerequisite(each, task) for each in prerequisites]
        parts.append(f"It builds on these finished tasks:\n{_bullets(finished)}")
    if task.reviewer:
        parts.append(f"{task.reviewer} will review it.")
    parts.append(f"Start with `agentpost task-claim {task.id}`. {_how_to_finish(task)}")
    return "\n\n".join(filter(None, parts))


def _prerequisite(finished: Task, task: Task) -> str:
    would_quote_an_agent = task.opener == OPERATOR_NAME and finished.opener != OPERATOR_NAME
    title = "" if would_quote_an_agent else f" ({finished.title})"
    return f"{finished.id}{title}. {_where_it_is(finished)}".rstrip()


def _bullets(items: Sequence[str]) -> str:
    rest = [f"and {len(items) - _PATHS_SHOWN} more"] if len(items) > _PATHS_SHOWN else []
    return "\n".join(f"- {item}" for item in [*items[:_PATHS_SHOWN], *rest])

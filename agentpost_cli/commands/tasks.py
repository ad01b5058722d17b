"""Commands for tasks."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import agentpost
from agentpost_cli.boards import NOTIFY, OWNER, deciding_board, reading_board, warn_of_leading_slash
from agentpost_cli.frame import ACTING, LIMIT, Call, UsageError, argument, command
from agentpost_cli.output import Row, note
from agentpost_cli.showing import show_text
from agentpost_cli.text_input import BODY_FILE, read_file, split_paths

if TYPE_CHECKING:
    from agentpost import Task

_TASK_ID = argument("id", metavar="ID", help="a task's id, such as t-3f9a1c20b7d4")
_VERSION = argument(
    "--version", type=int, metavar="N", help="refuse if the task has changed since this version"
)
_REASON = argument("--reason", required=True, metavar="TEXT", help="why; - reads standard input")
_BODY = argument("--body", metavar="TEXT", help="what is to be done, in Markdown; - reads standard input")
_AREA = argument(
    "--area", action="append", default=[], metavar="PATHS", help="what a claim locks, with commas"
)
_AFTER = argument("--after", action="append", default=[], metavar="IDS", help="tasks to be done first")
_KIND = argument("--kind", help="a word of your own, such as bug or review")
_REVIEWER = argument("--reviewer", metavar="AGENT", help="who must approve the result")


@command(
    argument("--title", required=True),
    _BODY,
    BODY_FILE,
    _AREA,
    argument("--to", metavar="AGENT", help="who alone may claim it, and is mailed once it can"),
    _REVIEWER,
    _AFTER,
    _KIND,
    argument("--key", help="a repeat with this key opens nothing, and prints the first task"),
    ACTING,
    examples='agentpost task-open --title "Fix the parser" --area src/parser,tests/parser --to reviewer',
)
def task_open(call: Call) -> None:
    given = call.options
    task = call.client.board.open(
        given.title,
        _text(given.body, given.body_file, "body"),
        areas=split_paths(given.area),
        assignee=given.to,
        after=",".join(given.after),
        kind=given.kind,
        key=given.key,
        reviewer=given.reviewer,
    )
    _show_assigned(call, task)
    warn_of_leading_slash(task.places)


@command(
    _TASK_ID,
    argument("--title"),
    _BODY,
    BODY_FILE,
    _AREA,
    _REVIEWER,
    _AFTER,
    _KIND,
    ACTING,
    examples="""
        agentpost task-edit ID --title "Fix the lexer" --area src/lexer
        agentpost task-edit ID --after ""
    """,
)
def task_edit(call: Call) -> None:
    """Only its opener can. Each option replaces that field, and an empty one clears it."""
    given = call.options
    has_body = given.body is not None or given.body_file is not None
    fields: dict[str, Any] = {
        "title": given.title,
        "body": _text(given.body, given.body_file, "body") if has_body else None,
        "areas": split_paths(given.area) if given.area else None,
        "after": ",".join(given.after) if given.after else None,
        "kind": given.kind,
        "reviewer": given.reviewer,
    }
    if all(value is None for value in fields.values()):
        raise UsageError("name what to change, such as --title or --after")
    _show_task(call, task := call.client.board.edit(given.id, **fields))
    warn_of_leading_slash(task.places)


@command(_TASK_ID, argument("to", metavar="AGENT"), ACTING, examples="agentpost task-assign ID coder")
def task_assign(call: Call) -> None:
    """Only its opener or the operator can, while it is open or blocked."""
    _show_assigned(call, deciding_board(call).assign(call.options.id, call.options.to))


@command(_TASK_ID, _REASON, ACTING, examples='agentpost task-decline ID --reason "I am out of quota."')
def task_decline(call: Call) -> None:
    """Its opener is mailed the reason, and anybody may then claim it."""
    _show_task(call, call.client.board.decline(call.options.id, _text(call.options.reason, None, "reason")))


@command(
    argument("--status", metavar="STATUSES", help="only these, with commas"),
    argument("--ready", action="store_true", help="only open tasks whose prerequisites are done"),
    OWNER,
    argument("--mine", action="store_true", help="what I own, am assigned, delegated or must approve"),
    LIMIT,
    ACTING,
    examples="""
        agentpost tasks --ready
        agentpost tasks --mine --status claimed,awaiting_approval
    """,
)
def tasks(call: Call) -> None:
    """Unfinished tasks come first, oldest first.

    The statuses are open, claimed, awaiting_approval, blocked, done and cancelled.
    """
    board, given = reading_board(call), call.options
    if given.status or given.owner or given.mine or given.ready:
        agent = call.agent if given.mine else None
        chosen = board.tasks(given.status, owner=given.owner, agent=agent, ready=given.ready)
        found = sorted(chosen, key=lambda task: task.status.is_closed)
        shown, total = tuple(found[: call.limit]), len(found)
    else:
        board.locks()  # Any read by an agent sweeps the board.
        shown, total = agentpost.OfficeBoard(call.root).latest(call.limit)
    cancelled, removed = _cancelled_prerequisites(call, shown), _removed_agents(call, shown)
    rows = [
        (
            task.id,
            task.status,
            task.owner or task.assignee,
            task.opener,
            call.time(task.opened_at),
            task.title,
            _next_step(task, cancelled, removed),
        )
        for task in shown
    ]
    call.show(shown, rows, ["Id", "Status", "Agent", "From", "Opened", "Title", "Next"], "No tasks.")
    call.note_cut(len(shown), total)


@command(_TASK_ID, ACTING, examples="agentpost task-show ID")
def task_show(call: Call) -> None:
    task = reading_board(call).get(call.options.id)
    steps = [("STEP", step.action, step.by, step.at, step.verified) for step in task.history]
    _show_task(call, task, steps, _texts(task))


@command(_TASK_ID, NOTIFY, ACTING, examples="agentpost task-claim ID")
def task_claim(call: Call) -> None:
    """It locks all of the task's folders, or fails. It is safe to repeat."""
    task = call.client.board.claim(call.options.id, notify=call.options.notify)
    _show_task(call, task, text=_texts(task))


@command(
    _TASK_ID,
    argument("--status", default="done", metavar="done|blocked|awaiting_approval", help="default: done"),
    argument("--result", metavar="TEXT", help="what to tell the opener; - reads standard input"),
    argument("--result-file", metavar="FILE", help="read the result from a UTF-8 file"),
    ACTING,
    examples="""
        agentpost task-finish ID --status done --result "Fixed, with a test."
        agentpost task-finish ID --status awaiting_approval --result-file notes.md
    """,
)
def task_finish(call: Call) -> None:
    """Its locks are freed, unless it awaits approval, as with a reviewer. It is safe to repeat."""
    given = call.options
    result = _text(given.result, given.result_file, "result")
    _show_task(call, call.client.board.finish(given.id, given.status, result))


@command(_TASK_ID, ACTING, examples="agentpost task-release ID")
def task_release(call: Call) -> None:
    _show_task(call, call.client.board.release(call.options.id))


@command(_TASK_ID, ACTING, _VERSION, examples="agentpost task-cancel ID")
def task_cancel(call: Call) -> None:
    """Only its opener or the operator can."""
    _show_task(call, deciding_board(call).cancel(call.options.id, version=call.options.version))


@command(_TASK_ID, ACTING, _VERSION, examples="agentpost task-reopen ID")
def task_reopen(call: Call) -> None:
    """Only its opener or the operator can. Its owner loses it; task-changes leaves it with its owner."""
    _show_task(call, deciding_board(call).reopen(call.options.id, version=call.options.version))


@command(
    _TASK_ID,
    ACTING,
    _VERSION,
    examples="""
        agentpost task-approve ID --version 3
        agentpost task-approve ID --operator
    """,
)
def task_approve(call: Call) -> None:
    """The task is then done, and records who approved it and when."""
    _show_task(call, deciding_board(call).approve(call.options.id, version=call.options.version))


@command(
    _TASK_ID,
    _REASON,
    ACTING,
    _VERSION,
    examples='agentpost task-changes ID --reason "Add a test."',
)
def task_changes(call: Call) -> None:
    """Its owner keeps the task and its locks, and is mailed the reason."""
    given = call.options
    reason = _text(given.reason, None, "reason")
    _show_task(call, deciding_board(call).request_changes(given.id, reason, version=given.version))


def _cancelled_prerequisites(call: Call, shown: "Sequence[Task]") -> set[str]:
    known = {task.id: task for task in shown}
    for task_id in {each for task in shown for each in task.waits_on} - known.keys():
        with suppress(agentpost.AgentPostError):  # A prerequisite that cannot be read must not hide the list.
            known[task_id] = agentpost.OfficeBoard(call.root).get(task_id)
    return {task.id for task in known.values() if task.status == "cancelled"}


def _removed_agents(call: Call, shown: "Sequence[Task]") -> set[str]:
    """Return those that these tasks wait for, and that will never act."""
    awaited = {task.approver for task in shown if task.status == "awaiting_approval"}
    awaited |= {task.assignee for task in shown if task.status == "open" and task.assignee}
    removed = set()
    for name in awaited:
        try:
            call.directory.presence(name)
        except agentpost.UnknownAgent:
            removed.add(name)
    return removed


def _next_step(task: "Task", cancelled: set[str], removed: set[str]) -> str:
    if task.status == "awaiting_approval":
        return f"approval by {task.approver}{' (removed)' if task.approver in removed else ''}"
    if task.status == "open" and task.assignee in removed:
        return f"task-assign, as {task.assignee} was removed"
    if task.waits_on:
        labels = (f"{each} (cancelled)" if each in cancelled else each for each in task.waits_on)
        return f"waits on {','.join(labels)}"
    return "ready" if task.is_ready else ""


def _text(text: str | None, path: str | None, name: str) -> str:
    if text is not None and path is not None:
        raise UsageError(f"give --{name} or --{name}-file, not both")
    return read_file(path or "-") if path is not None or text == "-" else text or ""


def _texts(task: "Task") -> str:
    sections = [
        ("Result", task.result),
        ("Sent back or declined because", task.reason),
        *(("Sent back earlier because", reason) for reason in task.earlier_reasons),
    ]
    parts = [task.body, *(f"## {name}\n\n{text}" for name, text in sections if text)]
    return "\n\n".join(filter(None, parts))


def _show_task(call: Call, task: "Task", steps: Sequence[Row] = (), text: str = "") -> None:
    facts: list[Row] = [
        ("TASK", task.id),
        ("STATUS", task.status),
        ("TITLE", task.title),
        ("FROM", task.opener),
        ("TO", task.assignee),
        ("OWNER", task.owner),
        ("REVIEWER", task.reviewer),
        ("VERSION", task.version),
        ("KIND", task.kind),
        ("AFTER", task.after),
        ("WAITS", task.waits_on),
        *(("AREA", place.label) for place in task.places),
        ("BRANCH", task.branch),
        ("COMMIT", task.commit),
        ("BASE", task.base),
        ("UNCOMMITTED", "The checkout had changes that are in no commit." if task.uncommitted else ""),
        ("APPROVED", task.approved_by, task.approved_at),
    ]
    rows = [*(row for row in facts if row[1]), *steps]
    if call.as_json or not text:
        call.show(task, rows)
    else:
        show_text(call, task.title, [row for row in rows if row[0] != "TITLE" or not call.on_terminal], text)


def _show_assigned(call: Call, task: "Task") -> None:
    _show_task(call, task)
    with suppress(agentpost.AgentPostError):  # The task is stored, so the command has not failed.
        if task.assignee and task.is_ready:
            presence = call.directory.presence(task.assignee)
            if presence.paused or not presence.is_live:
                state = "paused" if presence.paused else "offline"
                note(f"{task.assignee} is {state}, so nobody was woken. The task waits for it.")

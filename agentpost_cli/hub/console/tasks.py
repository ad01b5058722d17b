"""The board and the locks. Each decision carries the version of the task that was on the page."""

from datetime import datetime
from typing import Literal

from litestar import get, post
from litestar.params import FromPath, FromQuery
from litestar.response import Redirect

from agentpost import InvalidInput, TaskStatus
from agentpost_cli.hub.access.guard import WebRequest
from agentpost_cli.hub.api.parameters import TaskId, TheHub
from agentpost_cli.hub.console.forms import Form, go_back
from agentpost_cli.hub.console.paging import PageNumber, page_of
from agentpost_cli.hub.console.rendering import Html, render

Step = FromPath[Literal["approve", "changes", "assign", "cancel", "reopen"]]

_INCOMPLETE = "This form does not say what was on the page. Reload the page, and try again."


@get("/console/tasks", sync_to_thread=True)
def board(
    request: WebRequest,
    hub: TheHub,
    closed: FromQuery[bool] = False,
    column: FromQuery[str] = "",
    page: PageNumber = 1,
) -> Html:
    """`page` is that of one `column`. The others show their first."""
    statuses = (TaskStatus.DONE, TaskStatus.CANCELLED) if closed else TaskStatus.unfinished()
    tasks = hub.swept_board().tasks(statuses)[:: -1 if closed else 1]
    columns = {}
    for status in statuses:
        cards = [each for each in tasks if each.status is status]
        columns[status] = page_of(cards, page if status == column else 1, len(cards))
    return render(request, "tasks", columns=columns if tasks else {}, closed=closed, locks=hub.board.locks())


@get("/console/tasks/{task_id:str}", sync_to_thread=True)
def task(request: WebRequest, hub: TheHub, task_id: TaskId) -> Html:
    shown = hub.swept_board().get(task_id)
    names = [each.name for each in hub.directory.profiles() if each.name != hub.operator]
    prerequisites = [hub.board.get(each) for each in shown.after]
    return render(request, "task", task=shown, prerequisites=prerequisites, names=names)


@post("/console/tasks/{task_id:str}/{step:str}", sync_to_thread=True)
def decide(request: WebRequest, hub: TheHub, task_id: TaskId, step: Step, form: Form) -> Redirect:
    try:
        version = int(form["version"])
    except (KeyError, ValueError):
        raise InvalidInput(_INCOMPLETE) from None
    match step:
        case "approve":
            notice = f"Approved “{hub.board.approve(task_id, version=version).title}”."
        case "changes":
            changed = hub.board.request_changes(task_id, form.get("reason", ""), version=version)
            notice = f"Sent “{changed.title}” back to {changed.owner}."
        case "assign":
            changed = hub.board.assign(task_id, form.get("agent", ""), version=version)
            notice = f"Assigned “{changed.title}” to {changed.assignee}."
        case "cancel":
            notice = f"Cancelled “{hub.board.cancel(task_id, version=version).title}”."
        case "reopen":
            notice = f"Put “{hub.board.reopen(task_id, version=version).title}” back on the board."
    return go_back(request, notice, "/console/tasks")


@post("/console/unlock", sync_to_thread=True)
def unlock(request: WebRequest, hub: TheHub, form: Form) -> Redirect:
    try:
        path, owner, since = form["path"], form["owner"], datetime.fromisoformat(form["since"])
    except (KeyError, ValueError):
        raise InvalidInput(_INCOMPLETE) from None
    lock = hub.board.break_lock(path, owner, since=since)
    return go_back(request, f"Freed {lock.owner}'s lock on {lock.label}.", "/console/tasks")


HANDLERS = [board, task, decide, unlock]

"""The board's listings, which need no agent and so sweep the board themselves."""

from typing import Any, cast

from litestar import get
from litestar.params import FromQuery

from agentpost import Lock, Task, TaskStatus
from agentpost_cli.hub.access.guard import Access
from agentpost_cli.hub.api.parameters import Statuses, TaskId, TheHub, routes

_UNFINISHED = ",".join(TaskStatus.unfinished())


@get("/tasks", sync_to_thread=True)
def list_tasks(
    hub: TheHub,
    status: Statuses = _UNFINISHED,
    owner: FromQuery[str | None] = None,
    agent: FromQuery[str | None] = None,
    ready: FromQuery[bool] = False,
) -> list[Task]:
    """List the office's tasks, oldest first.

    `agent` keeps what an agent owns, is assigned, has delegated or must approve. `ready` keeps the open tasks
    whose prerequisites are all done.
    """
    return list(hub.swept_board().tasks(cast(Any, status), owner=owner, agent=agent, ready=ready))


@get("/tasks/{task_id:str}", sync_to_thread=True)
def get_task(hub: TheHub, task_id: TaskId) -> Task:
    """Return a task with its history."""
    return hub.swept_board().get(task_id)


@get("/locks", sync_to_thread=True)
def list_locks(hub: TheHub, owner: FromQuery[str | None] = None) -> list[Lock]:
    """List the locks in force, oldest first."""
    return list(hub.swept_board().locks(owner=owner))


ROUTES = [routes("/", "work", Access.MEMBER, [list_tasks, get_task, list_locks])]

"""The tools for tasks and locks."""

from typing import Any, Literal, cast

from agentpost._core.checks import check_count
from agentpost._tasks.tasks import TaskStatus
from agentpost._tools import views
from agentpost._tools.acting_agent import ActingAgent
from agentpost._tools.declaring import Effect, Result, tool


class TaskTools(ActingAgent):
    @tool(Effect.READS)
    def list_tasks(
        self, status: str | None = None, task_id: str | None = None, offset: int = 0, owner: str | None = None
    ) -> Result:
        """List unfinished tasks, or those with a `status` such as done or all, and all locks. With `task_id`,
        read that task's text and result.
        """
        board = self._board()
        if task_id:
            return views.task_in_full(board.get(task_id), offset)
        statuses = None if status == "all" else cast(Any, status) or TaskStatus.unfinished()
        tasks, locks = board.tasks(statuses, owner=owner or None), board.locks(owner=owner or None)
        shown = [views.task(each) for each in tasks[check_count(offset, "offset") :][: views.PAGE_ROWS]]
        return views.foreign(views.rows("tasks", shown, len(tasks), offset) | views.locks(locks))

    @tool(Effect.CHANGES)
    def open_task(
        self,
        title: str,
        body: str = "",
        areas: list[str] | None = None,
        assignee: str | None = None,
        after: list[str] | None = None,
        kind: str | None = None,
        key: str | None = None,
    ) -> Result:
        """Put a task on the board. `areas`: paths that a claim locks. `after`: tasks to be done first."""
        task = self._board().open(
            title, body, areas=areas, assignee=assignee or None, after=after, kind=kind, key=key or None
        )
        return views.task(task)

    @tool(Effect.CHANGES)
    def claim_task(self, task_id: str, notify: bool = False) -> Result:
        """Take an open task, and lock its areas. `notify`: as in lock_paths."""
        return views.task_in_full(self._board().claim(task_id, notify=notify))

    @tool(Effect.CHANGES)
    def finish_task(
        self,
        task_id: str,
        status: Literal["done", "blocked", "awaiting_approval", "open"] = "done",
        result: str = "",
    ) -> Result:
        """End your task, and mail `result` to its opener. Status open gives it back, with no result."""
        board = self._board()
        return views.task(
            board.release(task_id) if status == "open" else board.finish(task_id, status, result)
        )

    @tool(Effect.CHANGES)
    def lock_paths(self, paths: list[str], notify: bool = False) -> Result:
        """Lock all these files or folders, or none. `notify` mails you when busy ones are free."""
        return views.locks(self._board().lock(paths, notify=notify))

    @tool(Effect.CHANGES)
    def unlock_paths(self, paths: list[str] | None = None) -> Result:
        """Free your locks on these paths, by default all."""
        return views.locks(self._board().unlock(paths), "freed")

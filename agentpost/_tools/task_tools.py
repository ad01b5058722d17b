"""The tools for tasks and locks."""

from typing import Any, Literal

from agentpost._core.checks import check_count
from agentpost._core.errors import InvalidInput
from agentpost._tasks.tasks import TaskStatus
from agentpost._tools import views
from agentpost._tools.acting_agent import ActingAgent
from agentpost._tools.declaring import Effect, Result, tool

_ARGUMENTS_OF = {
    "assign": "assignee",
    "decline": "reason",
    "edit": "title body areas after kind reviewer",
    "approve": "version",
    "request_changes": "reason version",
    "cancel": "version",
    "reopen": "version",
}


class TaskTools(ActingAgent):
    @tool(Effect.READS)
    def list_tasks(
        self, status: str | None = None, task_id: str | None = None, offset: int = 0, owner: str | None = None
    ) -> Result:
        """List unfinished tasks, or those with a `status` such as ready, mine, done or all, and all locks.
        With `task_id`, read that task's text and result.
        """
        board = self._board()
        if task_id:
            return views.task_in_full(board.get(task_id), offset)
        views_by_name: dict[str, dict[str, Any]] = {
            "all": {},
            "ready": {"ready": True},
            "mine": {"status": TaskStatus.unfinished(), "agent": board.name},
        }
        chosen = views_by_name.get(status or "", {"status": status or TaskStatus.unfinished()})
        tasks, locks = board.tasks(owner=owner or None, **chosen), board.locks(owner=owner or None)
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
        reviewer: str | None = None,
    ) -> Result:
        """Put a task on the board. `areas`: paths that a claim locks. `after`: tasks to be done first."""
        task = self._board().open(
            title,
            body,
            areas=areas,
            assignee=assignee or None,
            after=after,
            kind=kind,
            key=key or None,
            reviewer=reviewer,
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

    @tool(Effect.OVERWRITES)
    def update_task(
        self,
        task_id: str,
        action: Literal["assign", "decline", "edit", "approve", "request_changes", "cancel", "reopen"],
        assignee: str | None = None,
        reason: str | None = None,
        version: int | None = None,
        title: str | None = None,
        body: str | None = None,
        areas: list[str] | None = None,
        after: list[str] | None = None,
        kind: str | None = None,
        reviewer: str | None = None,
    ) -> Result:
        """Move a task on. decline and request_changes need `reason`. `version`: the one that you read. edit
        replaces the given fields.
        """
        board = self._board()
        edits = {
            "title": title,
            "body": body,
            "areas": areas,
            "after": after,
            "kind": kind,
            "reviewer": reviewer,
        }
        given = {"assignee": assignee, "reason": reason, "version": version, **edits}
        if action not in _ARGUMENTS_OF:
            raise InvalidInput(f"There is no action {action!r:.80}. Use {', '.join(_ARGUMENTS_OF)}.")
        taken = _ARGUMENTS_OF[action].split()
        if unused := [name for name, value in given.items() if value and name not in taken]:
            raise InvalidInput(f"{action} takes {', '.join(taken)}, and not {', '.join(unused)}.")
        if action == "assign":
            return views.task(board.assign(task_id, assignee or ""))
        given["reason"] = reason or ""
        return views.task(getattr(board, action)(task_id, **{name: given[name] for name in taken}))

    @tool(Effect.CHANGES)
    def lock_paths(self, paths: list[str], notify: bool = False, this_checkout: bool = False) -> Result:
        """Lock all these paths in every worktree, or none. `notify` mails you when busy ones are free."""
        return views.locks(self._board().lock(paths, notify=notify, this_checkout=this_checkout))

    @tool(Effect.CHANGES)
    def unlock_paths(self, paths: list[str] | None = None) -> Result:
        """Free your locks on these paths, by default all."""
        return views.locks(self._board().unlock(paths), "freed")

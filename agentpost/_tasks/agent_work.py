"""What the board holds for one agent, as its brief names it."""

from agentpost._tasks.board_state import BoardStateFile
from agentpost._tasks.task_files import ACTIVE, TaskFiles
from agentpost._tasks.tasks import Task, TaskStatus


def work_of(root: str, name: str) -> dict[str, tuple[str, ...]]:
    """Return the fields of a `Brief` that are about tasks and locks."""
    state = BoardStateFile(root).load()
    work = dict(zip(("tasks", "locks"), state.held_by(name), strict=True))
    for task in sorted(TaskFiles(root).scan([ACTIVE], state.unsaved), key=lambda task: task.opened_at):
        if field := _field_for(task, name):
            work[field] = (*work.get(field, ()), task.id)
    return work


def _field_for(task: Task, name: str) -> str | None:
    if task.status.is_closed or (task.owner == name and task.status.holds_locks):
        return None
    if task.status is TaskStatus.OPEN and task.assignee == name:
        return "assigned" if task.is_ready else "upcoming"
    if task.status is TaskStatus.AWAITING_APPROVAL and task.approver == name:
        return "to_approve"
    return "delegated" if task.opener == name else None

"""Which resubmitted result each agent has been shown, so that its approval cannot land on another.

`tasks/shown/ID.NAME` holds a count of submissions. If a power cut loses it, the agent must only look again.
"""

from contextlib import suppress

from agentpost._store import files
from agentpost._tasks.tasks import Task, TaskAction, TaskStatus


def is_resubmitted(task: Task) -> bool:
    return task.status is TaskStatus.AWAITING_APPROVAL and _submissions(task) > 1


def note_shown(root: str, task: Task, agent: str) -> None:
    if is_resubmitted(task) and not was_shown(root, task, agent):
        with suppress(OSError):  # A task can still be read in an office that is read-only.
            files.replace(f"{_folder(root)}/{task.id}.{agent}", b"%d" % _submissions(task), durable=False)


def was_shown(root: str, task: Task, agent: str) -> bool:
    return files.read(f"{_folder(root)}/{task.id}.{agent}") == b"%d" % _submissions(task)


def forget_shown(root: str, task_id: str) -> None:
    for name in files.names_in(_folder(root)):
        if name.startswith(f"{task_id}."):
            files.remove(f"{_folder(root)}/{name}")


def _submissions(task: Task) -> int:
    return sum(step.action is TaskAction.SUBMIT for step in task.history)


def _folder(root: str) -> str:
    return f"{root}/tasks/shown"

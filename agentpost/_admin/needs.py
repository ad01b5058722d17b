"""What the human in charge has to see to."""

from datetime import datetime
from enum import StrEnum

import attrs


class NeedKind(StrEnum):
    """Why something needs the operator."""

    QUESTION = "question"
    """An agent has asked the operator."""
    DIALOG = "dialog"
    """An agent's host shows a permission dialog or a question."""
    APPROVAL = "approval"
    ASSIGNED_TASK = "assigned_task"
    """A task is assigned to the operator, and can start."""
    BLOCKED_TASK = "blocked_task"
    HELD_WAKE = "held_wake"
    """A letter was taken for part of a loop, and woke nobody."""
    OVERDUE_QUESTION = "overdue_question"
    FAILED_JOB = "failed_job"
    OWNER_GONE = "owner_gone"
    """An agent that holds a task or locks has gone offline."""
    PAUSED = "paused"
    """The operator's own brake is on."""


@attrs.frozen
class Need:
    """One item of `PostOffice.needs_you`."""

    id: str
    """It stays the same for as long as the item lasts. A task that is handed in again gets a new one."""
    kind: NeedKind
    agent: str
    """Who asks, waits, owes the answer or has gone. It is `everyone` when all agents are paused."""
    since: datetime
    description: str
    """One line. It holds names and ids, and no text of a letter or a task."""
    is_for_operator: bool = False
    """Whether only the operator can settle it. Agents may yet settle the others."""
    message_id: str | None = None
    task_id: str | None = None

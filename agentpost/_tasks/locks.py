"""A lock on a file or a folder tree."""

from datetime import datetime

import attrs

from agentpost._core.times import describe_age, now
from agentpost._tasks.places import Place


@attrs.frozen(slots=False)
class Lock(Place):
    """Only `owner` may edit `path`, and all that lies below it."""

    owner: str
    since: datetime
    task: str | None = None
    """The id of the task whose claim took the lock, if one did."""

    @classmethod
    def on(cls, place: Place, owner: str, since: datetime, task: str | None = None) -> "Lock":
        return cls(**attrs.asdict(place, recurse=False), owner=owner, since=since, task=task)

    def describe(self, at: datetime | None = None) -> str:
        """Name path, holder, task and age. It holds no title or body, so a hook may show it to a model."""
        reason = f"task {self.task}" if self.task else "no task"
        age = describe_age((at or now()) - self.since)
        return f"{self.label} is locked by {self.owner} ({reason}, taken {age} ago)"

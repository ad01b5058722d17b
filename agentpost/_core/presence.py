"""Whether an agent is there to be woken."""

from datetime import datetime
from enum import StrEnum

import attrs

from agentpost._core.value import Value

HEARTBEAT_SECONDS = 1.0
SILENT_AFTER_SECONDS = 5.0


class Activity(StrEnum):
    """An agent that is `working` is in a turn. It and an `idle` one are live."""

    WORKING = "working"
    IDLE = "idle"
    OFFLINE = "offline"


@attrs.frozen(eq=False, repr=False, slots=False)
class Presence(Value):
    """What is known of an agent right now."""

    state: Activity = Activity.OFFLINE
    last_seen: datetime | None = None
    """None for an agent that has never connected."""
    adapter: str | None = None
    """What connects it, such as "python" or "claude"."""
    note: str = ""
    """What the agent says of itself, such as "out of quota"."""
    checks_by_itself: bool = False
    """Whether its adapter has no way to wake it, so that it finds mail only when it looks."""
    fault: str = ""
    """Why it is running but cannot take mail just now, such as a full disk."""
    members: int = 0
    """How many live runtimes share its mailbox as a pool. It is 0 for an agent that is no pool."""
    busy: int = 0
    """How many of those members are working."""
    needs_human: bool = False
    """Whether its host shows a permission dialog or a question, and waits for the human."""
    paused: bool = False
    """Whether the operator holds its wakes."""

    @property
    def is_live(self) -> bool:
        """Whether the agent is idle or working, so that it will notice mail."""
        return self.state is not Activity.OFFLINE

    @property
    def is_out_of_quota(self) -> bool:
        """Whether the agent's status note says "out of quota"."""
        return "out of quota" in self.note.lower().replace("-", " ").replace("_", " ")

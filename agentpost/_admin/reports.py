"""What an observer of the whole office is told."""

from datetime import datetime
from enum import StrEnum

import attrs

from agentpost._core.letters import Envelope
from agentpost._core.presence import Presence


@attrs.frozen
class Backlog:
    """One agent, and the mail that is waiting for it."""

    name: str
    presence: Presence
    unread: int
    oldest_unread: datetime | None
    held: int
    """How many of its latest unread letters were taken for a loop, and so woke nobody."""


@attrs.frozen
class Unanswered:
    """A question, and those who have yet to respond."""

    question: Envelope
    pending: tuple[str, ...]


@attrs.frozen
class Overview:
    """The office at a glance."""

    agents: tuple[Backlog, ...]
    questions: tuple[Unanswered, ...]
    """Those that still lack their quorum, oldest first."""
    recent: tuple[Envelope, ...]
    """The latest letters, newest first."""


class Change(StrEnum):
    """What an event reports. A letter is `abandoned` when the process that was serving it has died."""

    DELIVERED = "delivered"
    ANNOUNCED = "announced"
    CLAIMED = "claimed"
    RELEASED = "released"
    RETRACTED = "retracted"
    ABANDONED = "abandoned"
    PRESENCE = "presence"


@attrs.frozen
class OfficeEvent:
    """Something that happened to an agent: to one of its letters, or to its presence."""

    change: Change
    agent: str
    time: datetime
    envelope: Envelope | None = None
    presence: Presence | None = None


@attrs.frozen
class IdleAgent:
    """An agent that `prune` removes, or would."""

    name: str
    last_active: datetime
    unread: int
    """How many letters wait for it. They are kept, like all its mail."""


@attrs.frozen
class Purge:
    """What one run of retention removed, or would."""

    time: datetime
    threads: int
    letters: int


@attrs.frozen
class Retention:
    """The state of retention. `next_run` is None while it is off."""

    days: float
    """Zero means that nothing is ever deleted."""
    last_run: Purge | None
    next_run: Purge | None


@attrs.frozen
class Migration:
    """What `migrate` adopted."""

    agents: int
    letters: int
    backup: str | None
    """None if the office was in the current format already."""
    skipped: tuple[str, ...] = ()
    """Files that were no letters. They were left where they lay."""

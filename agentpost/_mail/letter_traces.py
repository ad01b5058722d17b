"""What became of a letter."""

from datetime import datetime
from enum import StrEnum

import attrs


class Stage(StrEnum):
    """The furthest point that a copy has reached."""

    QUEUED = "queued"
    ANNOUNCED = "announced"
    CLAIMED = "claimed"
    ANSWERED = "answered"
    EXPIRED = "expired"
    RETRACTED = "retracted"


@attrs.frozen
class Progress:
    """How far one recipient's copy has come, and when it reached each stage."""

    recipient: str
    state: Stage
    reason: str
    """Why nothing more has happened, if something should."""
    queued: datetime
    announced: datetime | None = None
    claimed: datetime | None = None
    answered: datetime | None = None
    expired: datetime | None = None
    retracted: datetime | None = None


@attrs.frozen
class Trace:
    """What became of each copy of a letter."""

    message_id: str
    sender: str
    recipients: tuple[Progress, ...]

"""Summaries of conversations, and search results."""

from collections.abc import Iterable
from datetime import datetime
from typing import Self

import attrs

from agentpost._core.letters import Envelope


@attrs.frozen
class ThreadSummary:
    """One conversation, as far as one agent took part in it."""

    thread_id: str
    subject: str
    participants: tuple[str, ...]
    letters: int
    unread: int
    last_activity: datetime


@attrs.frozen
class Hit:
    """A letter that a search found."""

    message_id: str
    envelope: Envelope
    snippet: str
    score: float
    matched: tuple[str, ...] = ()
    """The words of the body that the query matched, as they are written there."""


class Hits(tuple[Hit, ...]):
    """The best hits of a search."""

    total: int
    """How many there were before `limit` cut them."""

    def __new__(cls, hits: Iterable[Hit] = (), total: int = 0) -> Self:
        best = super().__new__(cls, hits)
        best.total = total
        return best

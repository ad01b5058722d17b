"""When mail gets an agent's attention. The runtime and every host adapter follow these rules."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import TYPE_CHECKING

from agentpost._core.checks import EVERYONE
from agentpost._core.letters import Envelope, Kind, Notify
from agentpost._core.names import split_address
from agentpost._core.settings import Settings
from agentpost._mail.hop_rules import why_held

if TYPE_CHECKING:
    from agentpost._core.profiles import Profile


class Moment(Enum):
    """What the agent is doing when its consumer looks for mail to announce."""

    IDLE = auto()
    WORKING = auto()
    TURN_START = auto()
    """It is awake anyway, because its session or a turn has just begun."""


_BREAKS_IN = {
    Moment.WORKING: {Notify.IMMEDIATE},
    Moment.IDLE: {Notify.IMMEDIATE, Notify.IDLE},
    Moment.TURN_START: set(Notify),
}


def due(waiting: Mapping[str, Notify], moment: Moment) -> list[str]:
    """Choose which of the letters that have not been announced yet to announce now."""
    chosen = [token for token, mode in waiting.items() if mode in _BREAKS_IN[moment]]
    # A wake starts a turn, and silent mail is mentioned at the next turn.
    return list(waiting) if chosen and moment is Moment.IDLE else chosen


def default_notify(kind: Kind) -> Notify:
    return Notify.IMMEDIATE if kind is Kind.QUESTION else Notify.IDLE


def applied(envelope: Envelope, recipient: str, settings: Settings) -> Notify:
    """Return the attention that a letter gets from one recipient."""
    if why_held(envelope, settings):
        return Notify.SILENT
    if envelope.notify is Notify.IMMEDIATE and not interrupts(envelope, recipient):
        return Notify.IDLE
    return envelope.notify


def interrupts(envelope: Envelope, recipient: str) -> bool:
    """Say whether a letter is `immediate` for one recipient. A copy is not, and a policy may forbid it."""
    return envelope.notify is Notify.IMMEDIATE and not (
        recipient in envelope.cc or recipient in envelope.capped
    )


def may_interrupt(sender: str, recipient: "Profile", groups_of: Callable[[str], Iterable[str]]) -> bool:
    """Apply `interrupted_by`. A remote sender must be named, itself or as `*@office` or in a group."""
    _, office = split_address(sender)
    names = {sender, f"*@{office}" if office else EVERYONE}
    allowed = {entry.lower().removeprefix("@") for entry in recipient.interrupted_by}
    return not (allowed.isdisjoint(names) and allowed.isdisjoint(groups_of(sender)))


def hold_ends(question: Envelope, settings: Settings) -> datetime:
    """Return when the responses to a group question stop being held for its quorum."""
    return question.deadline or (question.not_before or question.date) + timedelta(
        seconds=settings.group_deadline_seconds
    )

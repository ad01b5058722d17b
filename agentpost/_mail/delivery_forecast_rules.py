"""Tell a sender truthfully when a recipient will notice a letter."""

from datetime import datetime

from agentpost._core.letters import Envelope, Notify
from agentpost._core.names import OPERATOR_NAME, is_remote
from agentpost._core.presence import Activity, Presence
from agentpost._core.settings import Settings
from agentpost._core.times import describe_age
from agentpost._mail import attention, hop_rules
from agentpost._mail.receipts import Delivery, DeliveryState


def forecast(
    envelope: Envelope, recipient: str, presence: Presence, settings: Settings, now: datetime
) -> Delivery:
    notify = attention.applied(envelope, recipient, settings)
    held = hop_rules.why_held(envelope, settings)
    due = envelope.not_before if envelope.not_before and envelope.not_before > now else None
    if recipient == OPERATOR_NAME and not due:
        held, reason = "", _when_operator(presence)
    elif held:
        reason = held
    elif due:
        reason = why_delayed(due)
    elif obstacles := _obstacles(presence):
        reason = "; ".join(obstacles)
    elif is_remote(recipient):
        reason = _when_remote(presence, notify)
    else:
        reason = _when_live(presence, notify) if presence.is_live else why_absent(presence, now)
    if recipient in envelope.capped:
        reason += "; its policy turned immediate into idle"
    if presence.note:
        reason += f"; it says: {presence.note}"
    live = presence.is_live and not (held or due or _obstacles(presence))
    state = DeliveryState.LIVE if live else DeliveryState.QUEUED
    return Delivery(recipient, state, presence.state, notify, reason)


def why_delayed(due: datetime) -> str:
    return f"delayed; it is announced from {due.isoformat(timespec='seconds')}"


def why_absent(presence: Presence, now: datetime) -> str:
    if presence.last_seen is None:
        return "has never connected; it will be told when it first does"
    if presence.checks_by_itself:
        return f"cannot be woken through {presence.adapter}; it will notice at its next check"
    return f"offline, last seen {describe_age(now - presence.last_seen)} ago; it will be told when it is back"


def _obstacles(presence: Presence) -> list[str]:
    """Return what keeps an agent from noticing mail, other than its absence."""
    reasons = (
        presence.paused and "paused by the operator; mail is stored, and wakes it once it is resumed",
        presence.needs_human and "needs the human; it waits at a dialog, and notices mail only after that",
        presence.is_live
        and presence.fault
        and f"stalled, so mail waits until this is mended: {presence.fault}",
    )
    return [reason for reason in reasons if reason]


def _when_operator(presence: Presence) -> str:
    if presence.is_live:
        return f"the human is present, in {presence.adapter}"
    return "the human is away, and will find it on returning"


def _when_remote(presence: Presence, notify: Notify) -> str:
    if not presence.is_live:
        return "offline or out of reach; the relay keeps the letter until its office confirms it"
    caveat = ", and interrupts only if that agent allows it" if notify is Notify.IMMEDIATE else ""
    return f"{presence.state}; the letter goes through the relay{caveat}"


def _when_live(presence: Presence, notify: Notify) -> str:
    if notify is Notify.SILENT:
        return f"{presence.state}; silent mail is mentioned at its next turn"
    if presence.busy < presence.members:
        return f"{_describe_pool(presence)}; an idle member is being woken"
    if presence.members:
        return f"{_describe_pool(presence)}; the first member with room takes it"
    if presence.state is Activity.IDLE:
        return "idle; it is being woken"
    if notify is Notify.IMMEDIATE:
        return "working; the letter surfaces in the running turn"
    return "working; the notice is held until the turn ends"


def _describe_pool(presence: Presence) -> str:
    return f"pool of {presence.members}, {presence.busy} busy"


def describe_presence(presence: Presence, now: datetime) -> str:
    """Say in a few words whether an agent is there, and if not, when it will hear of new mail."""
    state = f"{presence.state} in {presence.adapter}" if presence.is_live else why_absent(presence, now)
    if presence.members:
        state += f"; {_describe_pool(presence)}"
    state = "; ".join([state, *_obstacles(presence)])
    return f"{state}; it says: {presence.note}" if presence.note else state

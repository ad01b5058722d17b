"""Work out what became of each copy of a letter."""

from datetime import datetime

from agentpost._core.letters import Envelope, Kind
from agentpost._core.names import is_remote
from agentpost._core.times import now
from agentpost._directory.office import Office
from agentpost._mail.attempt_counts import failed_attempts
from agentpost._mail.delivery_forecast import forecast
from agentpost._mail.delivery_forecast_rules import describe_presence, why_delayed
from agentpost._mail.hop_rules import why_held
from agentpost._mail.letter_traces import Progress, Stage, Trace
from agentpost._mail.remote_copies import is_retracted, reported_shelf, why_queued
from agentpost._mail.responses import Responses
from agentpost._mail.resumed_letters import as_resumed
from agentpost._store.delays import due_at
from agentpost._store.history import Event
from agentpost._store.mail_folder import CLAIMED, DELAYED, EXPIRED, RETRACTED, UNREAD, MailFolder


def trace(office: Office, letter: Envelope) -> Trace:
    answered = Responses(office.store, letter).standing(set(letter.recipients))
    copies = tuple(_progress(office, letter, name, answered.get(name)) for name in letter.recipients)
    return Trace(letter.message_id, letter.sender, copies)


def _progress(office: Office, letter: Envelope, name: str, reply: Envelope | None) -> Progress:
    box = office.store.box(name)
    history = office.other_offices.history(name) if is_remote(name) else box.history
    shelf = reported_shelf(office, name, letter.token) if is_remote(name) else box.shelf_with(letter.token)
    times = _times(history.of(letter.token))
    stage = _stage(letter, shelf, Event.ANNOUNCED in times and shelf != DELAYED, reply is not None)
    return Progress(
        recipient=name,
        state=stage,
        reason=_about_reply(office, letter, reply) if reply else _reason(office, letter, name, stage),
        queued=letter.date,
        announced=times.get(Event.ANNOUNCED),
        claimed=times.get(Event.CLAIMED),
        answered=reply.date if reply else None,
        expired=letter.expires if stage is Stage.EXPIRED else None,
        retracted=times.get(Event.RETRACTED),
    )


def _times(events: list[tuple[Event, datetime]]) -> dict[Event, datetime]:
    times: dict[Event, datetime] = {}
    for event, moment in events:
        if event is Event.RELEASED:
            times.pop(Event.CLAIMED, None)
        times.setdefault(event, moment)
    return times


def _stage(letter: Envelope, shelf: str | None, announced: bool, answered: bool) -> Stage:
    if answered:
        return Stage.ANSWERED
    if shelf in CLAIMED:
        return Stage.CLAIMED
    if shelf == RETRACTED:
        return Stage.RETRACTED
    if shelf == EXPIRED or (shelf in (UNREAD, DELAYED) and letter.has_expired(now())):
        return Stage.EXPIRED
    return Stage.ANNOUNCED if announced else Stage.QUEUED


def _about_reply(office: Office, letter: Envelope, reply: Envelope) -> str:
    failure = f"with an error; read {reply.token}" if reply.kind is Kind.ERROR else ""
    box = office.store.box(letter.sender)
    held = why_held(as_resumed(box, reply), office.store.settings())
    if not held and office.presence(letter.sender).paused:
        held = f"{letter.sender} is paused by the operator"
    if held and box.has(UNREAD, reply.token):
        return f"{failure or f'the reply {reply.token} is unread'}; {held}"
    return failure


def _why_delayed(box: MailFolder, letter: Envelope) -> str:
    due = due_at(box, letter.token) if box.has(DELAYED, letter.token) else letter.not_before
    if due is None or due <= now():
        return ""
    failed = failed_attempts(box, letter.token)
    return f"attempt {failed} failed, so it is {why_delayed(due)}" if failed else why_delayed(due)


def _reason(office: Office, letter: Envelope, name: str, stage: Stage) -> str:
    awaits_answer = stage is Stage.CLAIMED and letter.kind is Kind.QUESTION and name in letter.to
    if awaits_answer and office.store.box(name).is_withdrawn(letter.token):
        return "retracted after its claim, so no answer is due"
    if stage not in (Stage.QUEUED, Stage.ANNOUNCED) and not awaits_answer:
        return ""
    if not is_remote(name) and not office.has_agent(name):
        return "it is no longer registered"
    box = office.store.box(name)
    if (
        stage is Stage.QUEUED
        and not is_retracted(box, letter.token)
        and (delayed := _why_delayed(box, letter))
    ):
        return delayed
    if is_remote(name) and stage is Stage.QUEUED:
        return why_queued(office, name, letter)
    if stage is Stage.QUEUED:
        return forecast(office, letter, name, office.store.settings()).reason
    whereabouts = describe_presence(office.presence(name), now())
    return f"not {'answered' if awaits_answer else 'claimed'} yet; {whereabouts}"

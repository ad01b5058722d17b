"""When a letter is answered. Every view of a question follows these rules, through `responses.py`."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from agentpost._core.letters import AutoSubmitted, Envelope, Kind, Letter, State
from agentpost._mail.panels import Panel


def is_response_to(reply: Letter, original: Envelope) -> bool:
    """Say whether a letter settles another. An error does, and a follow-up or a progress note does not."""
    is_direct = reply.in_reply_to == original.message_id and reply.sender in original.recipients
    return is_direct and not reply.progress and not _reports_missed_deadline(reply, original)


def _reports_missed_deadline(reply: Envelope, question: Envelope) -> bool:
    """The office writes that notice in the asker's name, and the asker may be among those asked."""
    is_late = question.deadline is not None and reply.date >= question.deadline
    return is_late and reply.sender == question.sender and reply.auto_submitted is AutoSubmitted.GENERATED


def stands(response: Envelope, is_withdrawn: bool, now: datetime) -> bool:
    """Say whether a response is still in force. `is_withdrawn` covers one that was claimed first."""
    if is_withdrawn or response.state in (State.RETRACTED, State.EXPIRED):
        return False
    return response.state is State.READ or not response.has_expired(now)


def in_order(responses: Iterable[Letter]) -> list[Letter]:
    """Sort responses from the oldest to the latest. Of one agent's, the latest that stands counts."""
    return sorted(responses, key=lambda each: (each.date, each.token))


def tally(
    question: Envelope,
    quorum: int,
    responses: Iterable[Letter],
    unreachable: Sequence[str],
    progress: Mapping[str, Letter],
) -> Panel:
    """Make the panel from the response that counts for each asked agent that has one."""
    counted = in_order(responses)
    answers = {each.sender: each for each in counted if each.kind is not Kind.ERROR}
    errors = {each.sender: each for each in counted if each.kind is Kind.ERROR}
    finished = {*answers, *errors, *unreachable}
    pending = tuple(name for name in dict.fromkeys(question.to) if name not in finished)
    return Panel(
        question.message_id,
        quorum,
        answers,
        errors,
        pending,
        len(answers) >= quorum,
        tuple(unreachable),
        progress=progress,
    )


def may_lapse(responses: Iterable[Envelope]) -> bool:
    """Say whether time alone can take one of these responses away, with no act that reopens its question."""
    return any(each.expires for each in responses)


def surplus(first_responses: Iterable[Envelope], panel: Panel) -> list[Envelope]:
    """Return the responses that came after the quorum, and so after the question's one wake."""
    if not panel.complete:
        return []
    last_needed = list(panel.answers.values())[panel.quorum - 1]
    return [response for response in first_responses if response.date > last_needed.date]

"""Take a letter back."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from agentpost._core.letters import AutoSubmitted, Envelope, Kind, Letter, Notify
from agentpost._core.names import is_remote
from agentpost._directory.office import Office
from agentpost._mail.drafts import Draft
from agentpost._mail.sending import Sender

if TYPE_CHECKING:
    from agentpost._mail.panels import Panel

_MARK = "retracts"


def retract(office: Office, sender: Sender, letter: Envelope) -> None:
    """Safe to repeat, so a retry after a crash completes what is missing."""
    office.store.outbox.recover()
    to_tell = [name for name in letter.recipients if _must_be_told(office, name, letter.token)]
    if to_tell:
        notice = Draft(
            Kind.LETTER,
            to_tell,
            f"I retract my letter {letter.token}. Do not act on it.",
            subject=f"Retracted: {letter.token}",
            notify=Notify.IMMEDIATE,
            replaces=letter.message_id,
            metadata={_MARK: letter.message_id},
            auto_submitted=AutoSubmitted.GENERATED,
            key=f"agentpost:retract:{letter.token}",
        )
        sender.send(notice)
    office.store.box(sender.name).reopen(letter.token)
    if letter.kind is Kind.QUESTION:
        office.store.box(sender.name).look_again_at(letter.token)
    office.store.box(sender.name).drop_deadline(letter.token)
    office.store.box(sender.name).doorbells.ring()  # A wait for its answers has nobody left to wait for.


def retract_unanswered(office: Office, sender: Sender, questions: Sequence[Envelope]) -> None:
    """Retract the questions that lack a response. All unread copies go first, to beat the workers."""
    from agentpost._mail.panel_reader import PanelReader

    office.store.outbox.recover()
    copies_gone: Counter[str] = Counter()
    for name in {name for question in questions for name in question.recipients if not is_remote(name)}:
        copies_gone.update(office.store.box(name).retract_unread(question.token for question in questions))
    # Newest first, or a worker in another office would start each job as soon as the one before is stopped.
    for question in reversed(questions):
        is_out = copies_gone[question.token] < len(question.recipients)
        if is_out and lacks_a_response(PanelReader(office, question).read()):
            retract(office, sender, question)


def lacks_a_response(panel: "Panel") -> bool:
    """An unreachable agent counts, because a retraction that was cut short may not have told it yet."""
    return bool(panel.pending or panel.unreachable)


def is_retraction(letter: Letter) -> bool:
    return letter.replaces is not None and letter.metadata.get(_MARK) == letter.replaces


def _must_be_told(office: Office, name: str, token: str) -> bool:
    """Retract one copy. The rename races with a claim, and the file system picks the winner."""
    box = office.store.box(name)
    if is_remote(name):  # This stops the relay from sending it. Its own office takes back what has gone.
        box.retract(token)
        return office.has_remote(name)
    return not box.retract(token) and office.has_agent(name) and box.is_claimed(token)

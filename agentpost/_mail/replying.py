"""What a reply is, and whom it goes to."""

from collections.abc import Mapping
from contextvars import ContextVar

from agentpost._core.checks import MAX_LINE
from agentpost._core.errors import InvalidInput, UnknownRecipient
from agentpost._core.letters import AutoSubmitted, Envelope, Kind, Notify
from agentpost._directory import addressing
from agentpost._directory.office import Office
from agentpost._mail.drafts import Draft
from agentpost._mail.sending import Sender

being_served: ContextVar[str | None] = ContextVar("being_served", default=None)
"""Inside a `serve` handler: the id of its letter. Every reply to that letter is automatic."""


def reply_draft(
    office: Office,
    name: str,
    original: Envelope,
    draft: Draft,
    *,
    to_all: bool = False,
    automatic: bool = False,
) -> Draft:
    """Address a draft as a reply. A reply to one's own letter follows it up, to the same recipients."""
    following_up = original.sender == name and name not in original.recipients
    answering = original.kind is Kind.QUESTION and not (following_up or draft.progress)
    if draft.progress and draft.kind is Kind.ERROR:
        raise InvalidInput("A reply is either an error or a progress note. Choose one.")
    kind = Kind.ERROR if draft.kind is Kind.ERROR else Kind.ANSWER if answering else Kind.LETTER

    to = _still_known(office, original, original.to if following_up else (original.sender,))
    if not to:
        raise UnknownRecipient(
            f"The other side of {original.token} is no longer registered, so no reply can go."
        )
    others = _still_known(office, original, original.recipients) if to_all else []
    is_automatic = automatic or draft.progress or being_served.get() == original.message_id
    return draft._replace(
        kind=kind,
        address=to,
        cc=[*(other for other in others if other != name), *addressing.split(draft.cc or ())],
        subject=_reply_subject(original.subject),
        notify=Notify.SILENT if draft.progress else draft.notify or original.notify,
        auto_submitted=AutoSubmitted.REPLIED if is_automatic else None,
        replying_to=original,
    )


def send_error(
    office: Office, sender: Sender, original: Envelope, body: str, metadata: Mapping[str, str] | None = None
) -> None:
    """Tell a letter's sender, in the office's own words, that no answer will come."""
    sender.send(reply_draft(office, sender.name, original, Draft(Kind.ERROR, (), body, metadata=metadata)))


def _still_known(office: Office, original: Envelope, names: tuple[str, ...]) -> list[str]:
    # Names are checked exactly, so that a removed agent's name is not taken for another's label.
    return [
        name for name in names if office.is_known(name) and not office.store.was_deleted_with(name, original)
    ]


def _reply_subject(subject: str) -> str:
    line = " ".join(subject.replace("\0", "").splitlines())
    return (line if not line or line.lower().startswith("re:") else f"Re: {line}")[:MAX_LINE]

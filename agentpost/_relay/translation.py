"""What changes when a letter or a profile crosses between offices. On the wire every name has its office."""

import hashlib
import re
from collections.abc import Callable, Collection
from datetime import datetime, timedelta

import attrs

from agentpost._core import checks
from agentpost._core.errors import InvalidInput, TooLarge
from agentpost._core.ids import id_of
from agentpost._core.letters import Attachment, AutoSubmitted, Envelope, Kind, Letter, Verified
from agentpost._core.names import is_remote, split_address
from agentpost._core.presence import Presence
from agentpost._core.profiles import Profile
from agentpost._directory.addressing import check_recipient_count
from agentpost._mail.job_results import is_handlers_error

REPLACED = "replaced"
"""In the metadata of a retraction on the wire: the token of what the retracted letter replaced."""

_MAX_HOPS = 1_000_000
_BOUNCED = "-back-"


def check_office(name: str) -> str:
    if checks.check_name(name, "office name") == "local":
        raise InvalidInput("`name@local` always means this machine. Give the office another name.")
    return name


def names_at(office: str, letter: Envelope) -> list[str]:
    """Return the recipients in one office, as that office calls them."""
    return [split_address(name)[0] for name in letter.recipients if name.endswith(f"@{office}")]


def leaving(letter: Letter, here: str, is_shared: Callable[[str], bool]) -> Letter:
    """Return a letter as other offices may see it: without private agents and local paths."""

    def shown(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(n if is_remote(n) else f"{n}@{here}" for n in names if is_remote(n) or is_shared(n))

    sender, cc = f"{letter.sender}@{here}", shown(letter.cc)
    to = shown(letter.to)
    if not to:  # A letter needs somebody in `To`.
        to, cc = (sender,), tuple(name for name in cc if name != sender)
    body = _without_cause(letter.body) if is_handlers_error(letter) else letter.body
    copies = _copies(letter, here)
    names = tuple(each.name for each in copies)
    return attrs.evolve(
        letter,
        sender=sender,
        recipients=to + cc,
        cc=cc,
        body=body,
        capped=(),
        attachments=names,
        files=copies,
    )


def _copies(letter: Letter, origin: str) -> tuple[Attachment, ...]:
    """Only copies cross. Any other path would name a file of the machine that it arrives on."""
    return tuple(attrs.evolve(each, source=f"{origin}:{each.name}") for each in letter.files if each.is_copy)


def _without_cause(error: str) -> str:
    """Keep only an exception's type. Nobody chose its text for strangers, and it may name local paths."""
    exception_type = re.match(r"\w+: ", error)
    return f"{exception_type[0] if exception_type else ''}The handler failed. Its own office has the cause."


def check_arrival(letter: Letter, token: str, origin: str, here: str) -> None:
    """Hold a letter from the wire to the limits of any send. `origin` is what the broker vouches for."""
    if letter.token != token:
        raise InvalidInput("Its Message-ID is not the one that it was sent under.")
    if is_bounce(token):
        raise InvalidInput("Its Message-ID is of a kind that is kept for returned mail.")
    if split_address(letter.sender)[1] != origin:
        raise InvalidInput(f"Its sender is not in {origin}, where it came from.")
    check_recipient_count(len(letter.recipients))
    if len(set(letter.recipients)) < len(letter.recipients) or not all(map(is_remote, letter.recipients)):
        raise InvalidInput("Each recipient must be named once, with its office.")
    if not names_at(here, letter):
        raise InvalidInput(f"It is for nobody in {here}.")
    checks.check_line(letter.subject, "subject")
    checks.check_body(letter.text)
    checks.check_metadata(letter.metadata)
    if len({each.is_copy for each in letter.files}) > 1:
        raise InvalidInput("Some of its attachments are paths on another machine.")
    if len(letter.files) > checks.MAX_ATTACHMENTS or any(
        each.size > checks.MAX_FILE_BYTES for each in letter.files
    ):
        raise TooLarge("Its files are more or larger than any letter's.")


def arrived(letter: Letter, here: str, accepted: Collection[str], now: datetime) -> Letter:
    """Return a checked letter as this office keeps it. Only `accepted` lose their `@`, and so get a copy."""
    local = {f"{name}@{here}": name for name in accepted}
    return attrs.evolve(
        letter,
        recipients=tuple(local.get(name, name) for name in letter.recipients),
        cc=tuple(local.get(name, name) for name in letter.cc),
        date=min(letter.date, now),  # A date in the future would hold retention up.
        kind=Kind.LETTER if letter.kind is Kind.TASK else letter.kind,
        hops=min(letter.hops, _MAX_HOPS),
        verified=Verified.NONE,
        capped=(),
        attachments=(),
        files=_copies(letter, split_address(letter.sender)[1]),
        other_headers=(),
    )


def dated_after(reply: Letter, original: Envelope) -> Letter:
    """Threads are in order of date, and the clock that dated the reply may be behind ours."""
    return attrs.evolve(reply, date=max(reply.date, original.date + timedelta(microseconds=1)))


def bounce(letter: Envelope, recipient: str, reason: str, now: datetime) -> Letter:
    """Return the error for a copy that was not delivered. Its id is fixed, so that it is written once."""
    mark = hashlib.sha256(f"{letter.token} {recipient}".encode()).hexdigest()[:12]
    return Letter(
        message_id=id_of(f"{letter.token[:45]}{_BOUNCED}{mark}"),
        date=now,
        sender=recipient,
        recipients=(letter.sender,),
        subject=f"Not delivered: {letter.token}",
        body=f"{letter.token} to {recipient} has come back. {reason}",
        kind=Kind.ERROR,
        in_reply_to=letter.message_id,
        first_in_thread=letter.thread_id,
        hops=letter.hops + 1,
        auto_submitted=AutoSubmitted.GENERATED,
    )


def is_bounce(token: str) -> bool:
    """A bounce bears another office's name, but was written here."""
    return _BOUNCED in token


def shared_profile(profile: Profile) -> Profile:
    """Return a profile without what concerns only its own machine."""
    checks.check_name(profile.name)
    return attrs.evolve(profile, project_roots=(), interrupted_by=(), interrupts_per_hour=None, private=False)


def shared_presence(presence: Presence) -> Presence:
    """Return a checked presence that stays the same while the agent does."""
    return attrs.evolve(
        presence,
        last_seen=None if presence.is_live else presence.last_seen,
        adapter=presence.adapter and checks.check_name(presence.adapter, "adapter"),
        note=checks.check_line(presence.note, "status note", checks.MAX_NOTE),
        members=0,
        busy=0,
        fault=presence.fault and "its own office has the cause",  # The cause names local paths.
    )

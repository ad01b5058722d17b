"""What a sender's office knows of a copy that went to another office."""

from datetime import timedelta

from agentpost._core.letters import Envelope
from agentpost._core.names import is_remote, split_address
from agentpost._core.times import now
from agentpost._directory.office import Office
from agentpost._mail.delivery_forecast_rules import describe_presence
from agentpost._store.history import Event
from agentpost._store.mail_folder import READ, RETRACTED, UNREAD, MailFolder

# A claim just before a letter expired takes a moment to be reported.
_REPORT_DELAY = timedelta(seconds=5)


def reported_shelf(office: Office, name: str, token: str) -> str:
    """Return where the copy lies by its office's last report. One that is on its way counts as unread."""
    events = [event for event, _ in office.other_offices.history(name).of(token)]
    moves = [event for event in events if event in (Event.CLAIMED, Event.RELEASED)]
    if moves and moves[-1] is Event.CLAIMED:
        return READ
    return RETRACTED if Event.RETRACTED in events else UNREAD


def will_never_be_read(office: Office, name: str, letter: Envelope) -> bool:
    if is_retracted(office.store.box(name), letter.token):
        return True
    return letter.has_expired(now() - _REPORT_DELAY) and reported_shelf(office, name, letter.token) != READ


def why_queued(office: Office, name: str, letter: Envelope) -> str:
    their_office, spool = split_address(name)[1], office.store.box(name)
    if is_remote(letter.sender):
        return "only the sender's office can trace this copy"
    if is_retracted(spool, letter.token):
        return f"retracted here; {their_office} has yet to report what became of its copy"
    if not spool.has(UNREAD, letter.token):
        return f"in its mailbox; {describe_presence(office.presence(name), now())}"
    link = office.other_offices.link()
    if not (link and link.is_running):
        return "in the spool; this office's relay is not running"
    if link.problem:
        return f"in the spool; the relay is not connected: {link.problem}"
    offline = "" if link.hears(their_office) else f"; {their_office} is offline"
    return f"in the spool until {their_office} confirms it{offline}"


def is_retracted(spool: MailFolder, token: str) -> bool:
    return spool.has(RETRACTED, token) or spool.is_withdrawn(token)

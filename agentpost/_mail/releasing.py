"""Give a claimed letter back, at once or after a delay."""

from datetime import datetime

from agentpost._core.errors import NotFound
from agentpost._core.letters import Letter
from agentpost._core.names import is_remote
from agentpost._core.times import now
from agentpost._directory.office import Office
from agentpost._mail.attempt_counts import forget_retries
from agentpost._mail.failure_marks import clearing_failed, is_failed
from agentpost._mail.job_results import sent_errors
from agentpost._mail.lookup import not_due
from agentpost._store import arrivals
from agentpost._store.delays import release_until
from agentpost._store.mail_folder import CLAIMED, DELAYED, UNREAD, MailFolder


def release(office: Office, box: MailFolder, token: str, due: datetime | None) -> None:
    # The errors are listed first, because a worker may send a new one as soon as the letter is released.
    letter = arrivals.envelope_if_sound(box, token, (UNREAD, DELAYED, *CLAIMED))
    errors = []
    if letter and not (box.is_withdrawn(token) or letter.has_expired(due or now())):  # It can run again.
        errors = sent_errors(office.store, box.name, letter)
    if is_failed(box, token):  # It gets all of its retries again.
        forget_retries(box, token)
    with clearing_failed(box, token):
        _give_back(box, token, due)
    for error in errors:
        _withdraw(office, error)


def _give_back(box: MailFolder, token: str, due: datetime | None) -> None:
    if due:
        is_released = release_until(box, token, due, (UNREAD, *CLAIMED))
    else:
        is_released = box.release(token) or box.has(UNREAD, token)
    if not is_released:
        if box.has(DELAYED, token):
            raise not_due(box, token)
        raise NotFound(f"{box.name} holds no claimed letter {token}. See `agentpost list --state read`.")


def _withdraw(office: Office, error: Letter) -> None:
    """While an error stands, a wait for the letter ends with it and misses the new result."""
    if any(map(is_remote, error.recipients)):  # Only a notice reaches another office.
        from agentpost._mail.retracting import retract
        from agentpost._mail.sending import Sender

        retract(office, Sender(office, error.sender), error)
    else:
        for name in error.recipients:
            office.store.box(name).retract(error.token)

"""Give a claimed letter back, at once or after a delay."""

from datetime import datetime

from agentpost._core.errors import NotFound
from agentpost._mail.attempt_counts import forget_retries
from agentpost._mail.failure_marks import clear_failed, is_failed
from agentpost._mail.lookup import not_due
from agentpost._store.delays import release_until
from agentpost._store.mail_folder import CLAIMED, DELAYED, UNREAD, MailFolder


def release(box: MailFolder, token: str, due: datetime | None) -> None:
    if is_failed(box, token):  # It gets all of its retries again.
        forget_retries(box, token)
    if due:
        is_released = release_until(box, token, due, (UNREAD, *CLAIMED))
    else:
        is_released = box.release(token) or box.has(UNREAD, token)
    if not is_released:
        if box.has(DELAYED, token):
            raise not_due(box, token)
        raise NotFound(f"{box.name} holds no claimed letter {token}. See `agentpost list --state read`.")
    clear_failed(box, token)

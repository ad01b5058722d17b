"""`failed/TOKEN` marks a letter in `read/` whose work failed, and holds the reason."""

from collections.abc import Iterator
from contextlib import contextmanager

from agentpost._core.ids import is_token
from agentpost._mail.attempt_counts import forget_retries
from agentpost._mail.failed_letters import FailedLetter
from agentpost._mail.lookup import not_found
from agentpost._store import arrivals, files
from agentpost._store.mail_folder import READ, MailFolder


def mark_failed(box: MailFolder, token: str, reason: str) -> None:
    files.replace(_path(box, token), reason.encode())


def clear_failed(box: MailFolder, token: str) -> None:
    files.remove(_path(box, token))


@contextmanager
def clearing_failed(box: MailFolder, token: str) -> Iterator[None]:
    """Clear the mark after a block that releases its letter, unless a worker has failed on it anew."""
    before = files.signature(_path(box, token))
    yield
    if files.signature(_path(box, token)) == before:
        clear_failed(box, token)


def dismiss(box: MailFolder, token: str) -> None:
    """A letter that has not failed is left as it is, so a repeat does no harm."""
    if not box.shelf_with(token):
        raise not_found(box.name, token)
    if is_failed(box, token):
        forget_retries(box, token)
        clear_failed(box, token)
    if files.exists(folder := _path(box, "")):
        files.sync_folder(folder)


def is_failed(box: MailFolder, token: str) -> bool:
    return not files.is_missing(_path(box, token))


def failed_letters(box: MailFolder) -> tuple[FailedLetter, ...]:
    tokens = sorted(filter(is_token, files.names_in(_path(box, ""))))
    envelopes = (arrivals.envelope_if_sound(box, token, (READ,)) for token in tokens)
    return tuple(
        FailedLetter(
            each.message_id,
            each.sender,
            files.read(_path(box, each.token)).decode(errors="replace"),
            each.expects_reply_from(box.name),
        )
        for each in envelopes
        if each and not box.is_withdrawn(each.token)
    )


def _path(box: MailFolder, token: str) -> str:
    return f"{box.folder}/failed/{token}"

"""Drop from a mailbox's logs the records of letters that it no longer holds."""

from contextlib import suppress
from functools import partial

from agentpost._store import files
from agentpost._store.arrival_log import arrivals_of, lines_of
from agentpost._store.mail_folder import ANYWHERE, SENT, UNREAD, MailFolder


def trim_logs(box: MailFolder) -> None:
    """The caller is the sole purger."""
    logs = {
        box.restored_log_of(UNREAD): arrivals_of,
        box.restored_log_of(SENT): arrivals_of,
        box.history: lines_of,
        box.reopened_log: lines_of,
    }
    # The ends are taken first, because a letter is on its shelf before it has a record.
    if not (ends := {log: log.size() for log in logs if log.may_be_worth_trimming()}):
        return
    # One listing can miss a letter that moves.
    held = {token.encode(errors="replace") for token in box.tokens(*ANYWHERE, *ANYWHERE)}
    # A deleted letter that a power cut brought back would be logged last, and its cursor would skip mail.
    shelves = [f"{box.folder}/{shelf}" for shelf in ANYWHERE]
    files.sync_together([*filter(files.exists, shelves), box.folder])
    for log, end in ends.items():
        with suppress(OSError):  # Not every file system can replace a file that is open.
            log.trim(end, partial(logs[log], held))

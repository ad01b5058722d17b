"""`adapter/open-turn`: where the mailbox's history stood when a host's turn began. Safe to lose.

Only the end of a turn removes the file, so it outlasts a session that is killed.
"""

from contextlib import suppress

from agentpost._core.ids import is_token
from agentpost._store import files
from agentpost._store.history import Event
from agentpost._store.mail_folder import MailFolder
from agentpost._store.turn_file import read_turn


def mark_start(box: MailFolder) -> None:
    """An earlier mark stays, because this turn inherits what that one left."""
    if not is_open(box):
        with suppress(OSError):  # A full disk must not stop a turn from reading its mail.
            files.replace(_path(box), str(box.history.size()).encode(), durable=False)


def mark_end(box: MailFolder) -> None:
    with suppress(OSError):
        files.remove(_path(box))


def is_open(box: MailFolder) -> bool:
    return files.exists(_path(box))


def claimed_in(box: MailFolder) -> tuple[str, ...]:
    """Return the tokens of the letters that were claimed since the mark, and still count."""
    offset = files.read(_path(box))
    # A program that takes the mailbox drops the host's turn, and its own claims are no turn's.
    if not (offset.isdigit() and len(offset) < 20 and (turn := read_turn(box)) and turn.session):
        return ()
    claims, _ = box.history.tokens_with(Event.CLAIMED, min(int(offset), box.history.size()))
    tokens = dict.fromkeys(filter(is_token, claims))
    return tuple(token for token in tokens if box.is_claimed(token) and not box.is_withdrawn(token))


def _path(box: MailFolder) -> str:
    return f"{box.adapter_folder}/open-turn"

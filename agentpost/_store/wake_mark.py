"""`adapter/woken`: where a mailbox's logs stood when mail first woke a session since its user last spoke."""

from contextlib import suppress
from typing import NamedTuple

from agentpost._store import files
from agentpost._store.mail_folder import MailFolder


class WakeMark(NamedTuple):
    history_offset: int
    sent_offset: int
    session: str


def read_wake_mark(box: MailFolder) -> WakeMark | None:
    with suppress(ValueError):  # The file is missing, or was torn by a power cut.
        history, sent, session = files.read(_path(box)).decode().split(" ", 2)
        return WakeMark(int(history), int(sent), session)
    return None


def write_wake_mark(box: MailFolder, session: str) -> None:
    record = f"{box.history.size()} {box.sent_log.size()} {session}"
    with suppress(OSError):  # A full disk must not stop a wake.
        files.replace(_path(box), record.encode(errors="replace"), durable=False)


def remove_wake_mark(box: MailFolder) -> None:
    with suppress(OSError):
        files.remove(_path(box))


def _path(box: MailFolder) -> str:
    return f"{box.adapter_folder}/woken"

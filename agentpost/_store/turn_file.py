"""`adapter/turn`: the hop count of an agent's turn, for every process that sends in it. Safe to lose."""

from contextlib import suppress
from typing import NamedTuple

from agentpost._store import files
from agentpost._store.mail_folder import MailFolder


class SharedTurn(NamedTuple):
    adapter: str
    session: str
    """The id of the host session whose turn it is. Empty for a runtime's explicit turn."""
    hops: int
    chatter: int
    steps: int = 0
    """How often the host has called its model again in this turn."""


def read_turn(box: MailFolder) -> SharedTurn | None:
    try:
        adapter, hops, chatter, steps, session = files.read(_path(box)).decode().split(" ", 4)
        return SharedTurn(adapter, session, int(hops), int(chatter), int(steps))
    except (ValueError, NotADirectoryError):  # The file is missing, or was torn by a power cut.
        return None


def write_turn(box: MailFolder, turn: SharedTurn) -> None:
    record = f"{turn.adapter} {turn.hops} {turn.chatter} {turn.steps} {turn.session}"
    with suppress(OSError):  # A full disk must not stop a turn from reading its mail.
        files.replace(_path(box), record.encode(errors="replace"), durable=False)


def remove_turn(box: MailFolder) -> None:
    with suppress(OSError):
        files.remove(_path(box))


def _path(box: MailFolder) -> str:
    return f"{box.adapter_folder}/turn"

"""The operator's brake: whose wakes are held, and which held letters were let go.

`paused` has a line `NAME SECONDS` for each pause, where `everyone` means all agents, and a line `NAME -`
for an agent that was resumed while all are paused. `agents/NAME/resumed` lists letters by token.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime

from agentpost._core.checks import EVERYONE
from agentpost._core.names import OPERATOR_NAME
from agentpost._store import files
from agentpost._store.mail_folder import MailFolder

Pauses = Mapping[str, datetime | None]


def read_pauses(root: str) -> dict[str, datetime | None]:
    pauses: dict[str, datetime | None] = {}
    if files.exists(path := f"{root}/paused"):
        for line in files.read(path).decode(errors="replace").splitlines():
            with suppress(ValueError, OverflowError):
                name, since = line.split()
                pauses[name] = None if since == "-" else datetime.fromtimestamp(float(since), UTC)
    return pauses


def write_pauses(root: str, pauses: Pauses) -> None:
    """The caller holds the registry's lock."""
    if any(pauses.values()):
        lines = (f"{name} {since.timestamp() if since else '-'}\n" for name, since in pauses.items())
        files.replace(f"{root}/paused", "".join(lines).encode())
    else:
        files.remove(f"{root}/paused")
        files.sync_folder(root)


def is_paused(root: str, name: str) -> bool:
    pauses = read_pauses(root)
    return name != OPERATOR_NAME and pauses.get(name, pauses.get(EVERYONE)) is not None


def resumed_letters(box: MailFolder) -> set[str]:
    return set(files.read(f"{box.folder}/resumed").decode(errors="replace").split())


def write_resumed_letters(box: MailFolder, tokens: Iterable[str]) -> None:
    files.replace(f"{box.folder}/resumed", "".join(f"{token}\n" for token in tokens).encode())

"""`retention`: when retention last ran, and how many threads and letters it removed.

`.retention.started` says when another process was asked for a run, and goes when any run ends.
"""

from contextlib import suppress
from datetime import UTC, datetime

from agentpost._store import files
from agentpost._store.store import Store


def last_run(store: Store) -> tuple[datetime, int, int] | None:
    with suppress(ValueError):
        moment, threads, letters = files.read(f"{store.root}/retention").decode().split()
        return datetime.fromisoformat(moment), int(threads), int(letters)
    return None


def record_run(store: Store, moment: datetime, threads: int, letters: int) -> None:
    files.replace(
        f"{store.root}/retention", f"{moment.isoformat()} {threads} {letters}\n".encode(), durable=False
    )
    files.remove(_start_path(store))


def unfinished_since(store: Store) -> datetime | None:
    with suppress(ValueError, OverflowError):
        return datetime.fromtimestamp(float(files.read(_start_path(store))), UTC)
    return None


def record_start(store: Store, moment: datetime) -> None:
    files.replace(_start_path(store), repr(moment.timestamp()).encode(), durable=False)


def _start_path(store: Store) -> str:
    return f"{store.root}/.retention.started"

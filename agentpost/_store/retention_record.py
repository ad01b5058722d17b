"""`retention`: when retention last ran, and how many threads and letters it removed."""

from contextlib import suppress
from datetime import datetime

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

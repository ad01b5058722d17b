"""When retention is due. Every send in an office that has it asks, so this imports little."""

from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from agentpost._core import retention_starter
from agentpost._core.times import now
from agentpost._store import files, retention_record
from agentpost._store.store import Store
from agentpost._store.toml_files import warn_of_damage

if TYPE_CHECKING:
    from threading import Thread

INTERVAL = timedelta(hours=1)
THREADS_IN_PASSING = 1000
"""A process waits at its exit for a run in its own thread, so that run is short. The next carries on."""
_TIME_TO_START = timedelta(minutes=1)

_runs: "WeakKeyDictionary[Store, Thread]" = WeakKeyDictionary()


def lock_path(store: Store) -> str:
    return f"{store.root}/.retention.lock"


def is_due(store: Store) -> bool:
    last = retention_record.last_run(store)
    return last is None or now() - last[0] >= INTERVAL or last[1] == THREADS_IN_PASSING


def start_if_due(store: Store, purge: Callable[[Store], object]) -> None:
    """Set a run off, and do not wait for it."""
    try:
        is_running_here = store in _runs and _runs[store].is_alive()
        if is_running_here or not is_due(store) or files.is_locked(lock_path(store)):
            return
        if retention_starter.starter:
            _hand_over(store, retention_starter.starter, purge)
            return
        from agentpost._admin.housekeeping_threads import HousekeepingThread

        _runs[store] = run = HousekeepingThread(store, purge)
        run.start()
    except (OSError, RuntimeError) as error:  # The send that called has succeeded, and must say so.
        warn_of_damage(store.root, f"retention could not start: {error}")


def _hand_over(store: Store, start: Callable[[str], object], purge: Callable[[Store], object]) -> None:
    """A sandbox or a container may end the other process with this one. A later send then does its work."""
    started = retention_record.unfinished_since(store)
    if started is None:
        retention_record.record_start(store, now())
        start(store.root)
    elif abs(now() - started) >= _TIME_TO_START:
        purge(store)

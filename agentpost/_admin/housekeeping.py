"""Housekeeping without a daemon: any live runtime or watcher does it now and then, off the heartbeat."""

import threading
import time
from weakref import WeakKeyDictionary

from agentpost._admin.housekeeping_threads import HousekeepingThread
from agentpost._core.errors import AgentPostError
from agentpost._core.log import log
from agentpost._core.times import timestamp
from agentpost._store.activity_marks import note_activity
from agentpost._store.store import Store

_INTERVAL_SECONDS = 60
_FIRST_KEY_SWEEP_SECONDS, _KEY_SWEEP_SECONDS = 600, 6 * 3600

_due_at: WeakKeyDictionary[Store, float] = WeakKeyDictionary()


def start_housekeeping_if_due(store: Store) -> None:
    if time.monotonic() < _due_at.get(store, 0):
        return
    _due_at[store] = time.monotonic() + _INTERVAL_SECONDS
    if store.settings().retention_days or store.has_board():
        HousekeepingThread(store, _do_housekeeping).start()


class CallKeySweeper:
    """For a hub. The first sweep waits, so that the calls which a long break cut off are repeated first."""

    def __init__(self, store: Store) -> None:
        self._store, self._due_at = store, timestamp() + _FIRST_KEY_SWEEP_SECONDS

    def start_if_due(self) -> None:
        if timestamp() >= self._due_at:
            self._due_at = timestamp() + _KEY_SWEEP_SECONDS
            threading.Thread(target=self._sweep, name="agentpost-housekeeping", daemon=True).start()

    def _sweep(self) -> None:
        from agentpost._store.send_keys import delete_old_call_keys

        try:
            delete_old_call_keys(self._store)
        except OSError:
            log.exception("Housekeeping failed in %s.", self._store.root)


def sweep_for_others(store: Store, agent: str) -> None:
    """Sweep now if another agent has gone away. A hook calls this, so it imports the board only then."""
    from agentpost._directory.office import office_of
    from agentpost._tasks.board_state import BoardStateFile
    from agentpost._tasks.sweeping import has_news_of_holders, sweep

    try:
        note_activity(store.root, agent)  # The sweep must not take the work of the agent that runs it.
        if has_news_of_holders(store, BoardStateFile(store.root).load()):
            sweep(office_of(store))
    except (AgentPostError, OSError):  # A damaged board must not keep mail from being announced.
        log.exception("Housekeeping failed in %s.", store.root)


def _do_housekeeping(store: Store) -> None:
    from agentpost._admin.retention import purge_if_due
    from agentpost._directory.office import office_of
    from agentpost._tasks.sweeping import sweep

    try:
        purge_if_due(store)
        sweep(office_of(store))
    except AgentPostError:
        log.exception("Housekeeping failed in %s.", store.root)

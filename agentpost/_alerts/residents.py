"""Alerts without a daemon: while a process is resident at an office, it runs one thread for them."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from agentpost._core.log import log
from agentpost._store import system
from agentpost._store.store import Root, Store, locate_store

TEST_OFFICE_PREFIX = "agentpost-testing-"
"""An office whose folder is named so sends no alerts. Unlike a file in it, its name is beyond its agents."""

_FIRST_ROUND_SECONDS, _AFTER_FAILURE_SECONDS = 1, 30


class _AlertThread(threading.Thread):
    def __init__(self, store: Store) -> None:
        super().__init__(name="agentpost-alerts", daemon=True)
        self._store = store
        self.residents: set[object] = set()
        self.stopping = threading.Event()

    def run(self) -> None:
        if self.stopping.wait(_FIRST_ROUND_SECONDS):  # A brief program pays for none of the rest.
            return

        from agentpost._alerts.rounds import Rounds

        rounds, pause = Rounds(self._store), 0.0
        while not self.stopping.wait(pause):
            try:
                pause = rounds.run()
            except Exception:  # No trouble with alerts may reach the mail, or end them for good.
                log.exception("Alerts failed in %s.", self._store.root)
                rounds.close()
                pause = _AFTER_FAILURE_SECONDS
        rounds.close()


_threads: dict[str, _AlertThread] = {}
_lock = threading.Lock()


def start_alerts(store: Store, resident: object) -> None:
    """Take part in an office's alerts until `stop_alerts`. Both are safe to repeat."""
    is_off = os.environ.get("AGENTPOST_ALERTS", "").strip().lower() == "off"
    if is_off or os.path.basename(store.root).startswith(TEST_OFFICE_PREFIX):
        return
    with _lock:
        if store.root not in _threads:
            thread = _AlertThread(store)
            thread.start()
            _threads[store.root] = thread
        _threads[store.root].residents.add(resident)


def stop_alerts(store: Store, resident: object) -> None:
    with _lock:
        if (thread := _threads.get(store.root)) is None:
            return
        thread.residents.discard(resident)
        if thread.residents:
            return
        del _threads[store.root]
    thread.stopping.set()
    thread.join()


@contextmanager
def sending_alerts(root: Root = None) -> Iterator[None]:
    """Take part in an office's alerts inside `with`. Every runtime and watcher does so by itself."""
    store, resident = locate_store(root), object()
    start_alerts(store, resident)
    try:
        yield
    finally:
        stop_alerts(store, resident)


def _forget_threads() -> None:
    global _lock
    _lock = threading.Lock()
    _threads.clear()


system.register_at_fork(after_in_child=_forget_threads)

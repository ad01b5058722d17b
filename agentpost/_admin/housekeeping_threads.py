"""The threads that tidy an office beside its users' calls."""

import threading
from collections.abc import Callable

from agentpost._store.store import Store


class HousekeepingThread(threading.Thread):
    def __init__(self, store: Store, tidy: Callable[[Store], object]) -> None:
        super().__init__(target=tidy, args=[store], name="agentpost-housekeeping")
        self.root = store.root


def await_housekeeping(store: Store) -> None:
    for thread in threading.enumerate():
        if isinstance(thread, HousekeepingThread) and thread.root == store.root and thread.is_alive():
            thread.join()

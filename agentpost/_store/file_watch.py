"""Sleep until something in the office changes. For observers: it takes no lease, and arms no doorbell."""

import os
import threading
from collections.abc import Iterator

import watchfiles

from agentpost._store import files
from agentpost._store.store import Store


def changed_agents(store: Store, only: str | None, stop: threading.Event) -> Iterator[set[str]]:
    """Yield the agents whose arrival logs may have grown. Each quiet quarter second yields none."""
    while not stop.is_set():
        names = [only] if only else store.registry.folder_names()
        # Arrival logs lie directly in an agent's folder. A recursive watch would hear every heartbeat.
        folders = [store.root, *filter(files.exists, map(store.registry.folder, names))]
        yield from _watch(store, folders, stop, None if only else names)


def _watch(
    store: Store, folders: list[str], stop: threading.Event, names: list[str] | None
) -> Iterator[set[str]]:
    batches = watchfiles.watch(
        *folders,
        recursive=False,
        watch_filter=None,
        step=10,
        debounce=1,
        rust_timeout=250,
        yield_on_timeout=True,
        stop_event=stop,
    )
    try:
        for batch in batches:
            yield {os.path.basename(os.path.dirname(path)) for _, path in batch}
            if names is not None and names != store.registry.folder_names():
                return
    except FileNotFoundError:  # An agent was removed while the watch was being armed.
        stop.wait(0.25)
    finally:
        batches.close()

"""Sleep until something in the office changes. For observers: it takes no lease, and arms no doorbell."""

import os
import threading
from collections.abc import Iterator

import watchfiles

from agentpost._store import files
from agentpost._store.light_files import revision
from agentpost._store.store import Store

_QUIET_SECONDS = 0.25


def changed_agents(store: Store, only: str | None, stop: threading.Event) -> Iterator[set[str]]:
    """Yield the agents whose arrival logs may have grown. Each quiet quarter second yields none.

    Where files cannot be watched, each quarter second yields them all.
    """
    can_watch = not _is_in_sandbox()
    while not stop.is_set():
        names = [only] if only else store.registry.folder_names()
        if not can_watch:
            stop.wait(_QUIET_SECONDS)
            yield set(names)
            continue
        # Arrival logs lie directly in an agent's folder. A recursive watch would hear every heartbeat.
        folders = [store.root, *filter(files.exists, map(store.registry.folder, names))]
        try:
            yield from _watch(store, folders, stop, None if only else names)
        except (OSError, RuntimeError):  # The system refuses the watch, or has no more to give.
            can_watch = False


def _is_in_sandbox() -> bool:
    """On macOS, the sandboxes of Codex and Claude Code keep the events of files from a watch."""
    return "CODEX_SANDBOX" in os.environ or "SANDBOX_RUNTIME" in os.environ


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
    listed_at = None
    try:
        for batch in batches:
            yield {os.path.basename(os.path.dirname(path)) for _, path in batch}
            current = revision(f"{store.root}/agents")
            if names is not None and (current is None or current != listed_at):
                if names != store.registry.folder_names():
                    return
                listed_at = current
    except FileNotFoundError:  # An agent was removed while the watch was being armed.
        stop.wait(_QUIET_SECONDS)
    finally:
        batches.close()

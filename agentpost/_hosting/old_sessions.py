"""Forget the sessions that nobody has used for a long time, so that their records do not pile up."""

from contextlib import suppress

from agentpost._core.times import timestamp
from agentpost._store.session_files import Sessions
from agentpost._store.system.process_table import is_running

_KEPT_SECONDS = 90 * 86400


def forget_old_sessions(sessions: Sessions) -> None:
    """A forgotten session that is resumed gets the mailbox of its folder, as a new one does."""
    with suppress(OSError):  # A session must start even where nothing can be removed.
        cutoff = timestamp() - _KEPT_SECONDS
        for name in sessions.unchanged_since(cutoff):
            record = sessions.read(name)
            is_in_use = (
                record
                and record.is_open
                and (
                    sessions.had_last_lease(record)
                    or (record.process and not record.is_remote and is_running(record.process))
                )
            )
            if not is_in_use:
                sessions.remove(name)
        for name in sessions.unchanged_since(cutoff, "watchers"):  # A killed watcher leaves its lock's file.
            lock = sessions.watcher_lock(name)
            if not lock.is_taken() and lock.try_acquire():
                lock.release()

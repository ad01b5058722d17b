"""Forget the sessions that nobody has used for a long time, so that their records do not pile up."""

from contextlib import suppress

from agentpost._core.times import timestamp
from agentpost._hosting.host_processes import is_host_running
from agentpost._store.session_files import Sessions

_KEPT_SECONDS = 90 * 86400


def forget_old_sessions(sessions: Sessions) -> None:
    """A forgotten session that is resumed gets the mailbox of its folder, as a new one does."""
    with suppress(OSError):  # A session must start even where nothing can be removed.
        cutoff = timestamp() - _KEPT_SECONDS
        for name in sessions.unchanged_since(cutoff):
            with sessions.locked(name) as record:  # It may have been resumed since it was listed.
                is_in_use = record.is_open and (sessions.had_last_lease(record) or is_host_running(record))
                if not is_in_use and sessions.is_unchanged_since(cutoff, name):
                    sessions.remove(name)
        sessions.remove_unheld_watcher_locks(cutoff)

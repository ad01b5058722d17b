"""`sessions/HOST/quiet/ID`: the state in which a step of a turn found nothing to say. Safe to lose.

While that state lasts, another step would find the same, so `quiet.is_quiet` lets a hook skip it.
"""

import json
import time
from contextlib import suppress

from agentpost._core.times import timestamp
from agentpost._store import files
from agentpost._store.light_files import revision, session_path
from agentpost._store.mail_folder import DELAYED, UNREAD, MailFolder
from agentpost._store.session_files import Record
from agentpost._store.store import Store

LONGEST_SECONDS = 30
"""Only a real step is a sign of life. Nobody takes a turn for dead before five minutes of silence."""


class QuietMark:
    """Make it before the step. Then whatever changes during the step, by its own hand too, voids the mark."""

    def __init__(self, store: Store, box: MailFolder) -> None:
        watched = (
            store.root,  # It holds the pauses and the board.
            store.config.path,
            box.folder,  # It holds the profile.
            box.received_log.path,
            f"{box.folder}/{UNREAD}",
            f"{box.folder}/{DELAYED}",
            box.deadlines_folder,
            box.adapter_folder,  # It holds the turn, the dialog and the lease's holder.
            f"{box.adapter_folder}/members",
        )
        heartbeat = f"{box.adapter_folder}/heartbeat"
        self._root = store.root
        self._revisions = {path: revision(path) for path in watched}
        self._locks = {heartbeat: files.is_locked(heartbeat)}
        self._has_board = store.has_board()

    def leave(self, host: str, record: Record, next_look: float) -> None:
        """`next_look` is when the clock alone may give the session something to be told."""
        if None in self._revisions.values():
            return
        since = time.time()
        mark = {
            "since": since,
            "until": since + min(LONGEST_SECONDS, next_look - timestamp()),
            "record": {name: value for name, value in record._asdict().items() if name != "scanner"},
            "revisions": self._revisions,
            "locks": self._locks,
            "has_board": self._has_board,
        }
        with suppress(OSError):
            path = session_path(self._root, host, "quiet", record.id)
            files.replace(path, json.dumps(mark).encode(), durable=False)


def remove_quiet_mark(root: str, host: str, session_id: str) -> None:
    with suppress(OSError):
        files.remove(session_path(root, host, "quiet", session_id))

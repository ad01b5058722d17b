"""What the office remembers of coding agents' sessions. No mail depends on it.

sessions/HOST/records/ID     the session's mailbox and state, kept so that it can be resumed
sessions/HOST/open/ID        there while the session is open, and the lock for changing its record
sessions/HOST/quiet/ID       the state in which its last step found nothing to say
sessions/HOST/swept          the day on which old sessions were last forgotten
sessions/HOST/watchers/      each watcher's lock and doorbell
agents/NAME/adapter/session  the session for which a watcher last took that mailbox's lease
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from agentpost._core.checks import is_mailbox_address
from agentpost._core.settings import FORMAT
from agentpost._core.times import timestamp
from agentpost._store import files
from agentpost._store.doorbells import Doorbells
from agentpost._store.light_files import session_path
from agentpost._store.mail_folder import MailFolder

_LOCK_ATTEMPTS = 5
_SCANNER_KEY = "lookout"
"""The name that `Record.scanner` has on disk."""


class Record(NamedTuple):
    id: str
    agent: str = ""
    """Empty for a session that was disconnected, and must not connect by itself again."""
    folder: str = ""
    process: int | None = None
    is_open: bool = False
    chosen: bool = False
    """Whether somebody named the agent. If not, the folder decided."""
    prompted: float = 0
    """When the session was opened, or its user last spoke."""
    worked: float | None = None
    """When the running turn last showed life, or None between turns."""
    watcher: str = ""
    is_followed: bool = False
    """Whether a watcher sees the turns begin and end in the host itself."""
    owes_brief: bool = False
    standby: str = ""
    """What it was last told that it stands by for: a "session", a "program", or nothing."""
    postponed: str = ""
    scanner: dict[str, Any] | None = None
    has_terminal: bool = False
    """Whether its watcher is sure that a terminal still shows it, in a host that does not say so."""
    is_remote: bool = False
    """Whether this is a hub's copy of a client's record. Its `process` is then none of this machine's."""
    birth: str = ""
    """What tells `process` from a later one with its id, if that is known."""


def _is_sound(record: Record) -> bool:
    texts = (record.id, record.agent, record.folder, record.watcher, record.standby, record.postponed)
    return (
        all(isinstance(text, str) for text in texts)
        and (not record.agent or is_mailbox_address(record.agent))
        and isinstance(record.prompted, int | float)
        and isinstance(record.worked, int | float | None)
        and isinstance(record.process, int | None)
    )


class Sessions:
    """The sessions of one host."""

    def __init__(self, root: str, host: str, *, makes_root: bool = False) -> None:
        self._root, self._host, self._makes_root = root, host, makes_root
        self._folder = f"{root}/sessions/{host}"
        self.doorbells = Doorbells(f"{self._folder}/watchers")

    def create(self) -> None:
        if not files.exists(self._folder):
            if self._makes_root:
                os.makedirs(self._root, 0o700, exist_ok=True)
            files.make_folder(os.path.dirname(self._folder))
            files.make_folder(self._folder)

    def read(self, session_id: str) -> Record | None:
        try:
            stored = dict(json.loads(files.read(self._path("records", session_id))))
            stored["scanner"] = stored.get(_SCANNER_KEY)
            # Another version of AgentPost may have stored fields that this one does not use.
            record = Record(**{name: stored[name] for name in Record._fields if name in stored})
        except (ValueError, TypeError):  # Missing, or torn by a power cut: the session starts afresh.
            return None
        return record if _is_sound(record) else None

    def open_records(self) -> list[Record]:
        """Return those of this machine."""
        records = map(self.read, files.names_in(f"{self._folder}/open"))
        return [record for record in records if record and record.is_open and not record.is_remote]

    @contextmanager
    def locked(self, session_id: str) -> Iterator[Record]:
        """Lock a session, and give its record. Call `write` before the block ends."""
        self.create()
        with files.locked(self._path("open", session_id)):
            yield self.read(session_id) or Record(session_id)

    def write(self, record: Record, *, durable: bool) -> None:
        stored = record._asdict()
        stored[_SCANNER_KEY] = stored.pop("scanner")
        files.replace(self._path("records", record.id), json.dumps(stored).encode(), durable=durable)
        if not record.is_open:
            files.remove(self._path("open", record.id))

    def remove(self, session_id: str) -> None:
        for shelf in ("records", "open", "quiet"):
            files.remove(self._path(shelf, session_id))

    def take_turn_to_sweep(self) -> bool:
        """Say, once a day, that it is time to forget old sessions."""
        mark, today = f"{self._folder}/swept", b"%d" % (timestamp() // 86400)
        if files.read(mark) == today:
            return False
        with suppress(OSError):
            files.replace(mark, today, durable=False)
        return True

    def unchanged_since(self, cutoff: float, shelf: str = "records") -> list[str]:
        names = files.names_in(f"{self._folder}/{shelf}")
        return [name for name in names if "." not in name and self.is_unchanged_since(cutoff, name, shelf)]

    def is_unchanged_since(self, cutoff: float, name: str, shelf: str = "records") -> bool:
        signature = files.signature(self._path(shelf, name))
        return signature is not None and signature[0] / 1e9 < cutoff

    def had_last_lease(self, record: Record) -> bool:
        return files.read(f"{self._root}/agents/{record.agent}/adapter/session") == record.id.encode()

    def unbind(self, agent: str) -> None:
        for seen in map(self.read, files.names_in(f"{self._folder}/records")):
            if seen and seen.agent == agent:
                with self.locked(seen.id) as record:
                    if record.agent == agent:
                        unbound = record._replace(agent="", worked=None, postponed="", scanner=None)
                        self.write(unbound, durable=True)
                self.doorbells.ring()

    def watcher_lock(self, name: str) -> "WatcherLock":
        """Each format has its own, or a watcher that began before an upgrade could keep its successor out."""
        return WatcherLock(self._path("watchers", f"{FORMAT}-{name}"))

    def remove_unheld_watcher_locks(self, cutoff: float) -> None:
        """A killed watcher leaves its lock's file."""
        for name in self.unchanged_since(cutoff, "watchers"):
            lock = WatcherLock(self._path("watchers", name))
            if not lock.is_taken() and lock.try_acquire():
                lock.release()

    def _path(self, shelf: str, name: str) -> str:
        return session_path(self._root, self._host, shelf, name)


def hosts_in(root: str) -> list[str]:
    return [host for host in files.names_in(f"{root}/sessions") if os.path.isdir(f"{root}/sessions/{host}")]


def unbind_sessions(root: str, agent: str) -> None:
    """Take a mailbox from every host's sessions, also from those that may be resumed."""
    for host in hosts_in(root):
        Sessions(root, host).unbind(agent)


class WatcherLock:
    """Held for as long as one watcher lives."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._descriptor: int | None = None

    def is_taken(self) -> bool:
        return files.is_locked(self._path)

    def try_acquire(self) -> bool:
        for _ in range(_LOCK_ATTEMPTS):  # A hook in `is_taken` is in the way for an instant.
            descriptor = files.open_creating(self._path)
            if files.try_lock(descriptor) and files.is_at(descriptor, self._path):
                self._descriptor = descriptor
                return True
            os.close(descriptor)
            time.sleep(0.02)
        return False

    def is_intact(self) -> bool:
        return self._descriptor is not None and files.is_at(self._descriptor, self._path)

    def release(self) -> None:
        if self.is_intact():
            files.remove(self._path)
        if self._descriptor is not None:
            files.unlock(self._descriptor)
            self._descriptor = None


def read_lease_session(box: MailFolder) -> str:
    return files.read(f"{box.adapter_folder}/session").decode(errors="replace")


def write_lease_session(box: MailFolder, session_id: str) -> None:
    files.replace(f"{box.adapter_folder}/session", session_id.encode(), durable=False)

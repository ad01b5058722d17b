"""The resident half of a host adapter: it holds mailboxes for sessions, and sleeps until there is news."""

import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from agentpost._alerts.residents import start_alerts, stop_alerts
from agentpost._core.presence import HEARTBEAT_SECONDS
from agentpost._core.times import When, seconds_until
from agentpost._directory.office import office_of
from agentpost._hosting.announcer import ROOM
from agentpost._hosting.back_ends import FolderBackEnd, back_end_at
from agentpost._hosting.session import HostSession
from agentpost._hosting.session_lease import SessionLease, keep_house
from agentpost._store.doorbells import Doorbell, sleep_on_any
from agentpost._store.files import reports_storage_failure
from agentpost._store.store import Root

if TYPE_CHECKING:
    from agentpost._hosting.hub_back_end import HubBackEnd
    from agentpost._hosting.hub_lease import HubLease


class Watcher:
    """Call `start`, then in a loop `hold`, `notice` for each session held, and `sleep`; at last `close`.

    Of all watchers with one host and name, one runs. Only `ring` may be called from another thread.
    """

    def __init__(self, host: str, name: str, *, root: Root = None) -> None:
        self._name, self._root = name, root
        self._use(back_end_at(root, host))
        self._doorbell: Doorbell | None = None
        self._leases: dict[tuple[str, str], SessionLease | HubLease] = {}

    @reports_storage_failure
    def start(self) -> bool:
        """Return whether this watcher runs: not if another does, or there is no office. Safe to repeat."""
        current = back_end_at(self._root, self._back_end.host)
        if current.root != self._back_end.root:  # The folder has joined a hub since, or left it.
            self.close()
            self._use(current)
        if self._lock.is_intact() and self._doorbell and self._doorbell.is_intact():
            return True
        self.close()
        if not self._back_end.exists():
            return False
        self._sessions.create()
        if self._lock.try_acquire():
            self._doorbell = self._sessions.doorbells.arm()
            if isinstance(self._back_end, FolderBackEnd):
                start_alerts(self._back_end.store, self)
        return self._doorbell is not None

    @reports_storage_failure
    def hold(self, sessions: Iterable[HostSession]) -> list[HostSession]:
        """Beat for exactly these sessions. Return those that own their mailbox; the others are standbys."""
        wanted = {
            (each.id, each.agent): each
            for each in sessions
            if each.agent and self._back_end.has_agent(each.agent)
        }
        for key in self._leases.keys() - wanted.keys():
            self._leases.pop(key).close()
        for key in wanted.keys() - self._leases.keys():
            self._leases[key] = self._new_lease(wanted[key].host, key[1])
        owners = [session for key, session in wanted.items() if self._leases[key].beat(session)]
        if isinstance(self._back_end, FolderBackEnd):
            keep_house(office_of(self._back_end.store), has_owner=bool(owners))
        return owners

    @reports_storage_failure
    def notice(self, session: HostSession, *, room: int = ROOM, mid_turn: bool = True) -> str:
        """Return the one line that is due, if any, and count it as shown. If it cannot be, `postpone` it.

        With `mid_turn` off, a working session is left to its hooks.
        """
        return self._leases[session.id, session.agent or ""].notice(session, room, mid_turn)

    def sleep(self, timeout: When = HEARTBEAT_SECONDS) -> None:
        """Sleep until mail comes, a session changes, or the next beat is due."""
        timeout = seconds_until(timeout)
        if self._doorbell is None:
            time.sleep(timeout)
            return
        local = (each for each in self._leases.values() if isinstance(each, SessionLease))
        doorbells = [self._doorbell, *(each.doorbell for each in local)]
        sleep_on_any(doorbells, min(timeout, HEARTBEAT_SECONDS))
        for doorbell in doorbells:
            doorbell.clear()

    def ring(self) -> None:
        """Wake the watcher, so that it looks at its sessions again."""
        self._sessions.doorbells.ring()

    @reports_storage_failure
    def close(self) -> None:
        """Give up the mailboxes, and let another watcher take this one's place."""
        while self._leases:
            self._leases.popitem()[1].close()
        if self._doorbell:
            self._doorbell.close()
            self._doorbell = None
        self._lock.release()
        if isinstance(self._back_end, FolderBackEnd):
            stop_alerts(self._back_end.store, self)

    def _use(self, back_end: "FolderBackEnd | HubBackEnd") -> None:
        self._back_end, self._sessions = back_end, back_end.sessions
        self._lock = self._sessions.watcher_lock(self._name)

    def _new_lease(self, host: str, agent: str) -> "SessionLease | HubLease":
        if isinstance(self._back_end, FolderBackEnd):
            return SessionLease(office_of(self._back_end.store), host, agent)
        from agentpost._hosting.hub_lease import HubLease

        return HubLease(self._back_end, agent)

"""The resident half of a host adapter: it holds mailboxes for sessions, and sleeps until there is news."""

import time
from collections.abc import Iterable
from typing import Any

from agentpost._admin.housekeeping import start_housekeeping_if_due
from agentpost._alerts.residents import start_alerts, stop_alerts
from agentpost._core.presence import HEARTBEAT_SECONDS
from agentpost._core.times import When, seconds_until
from agentpost._directory.office import Office, office_of
from agentpost._hosting.announcer import ROOM, Announcer, activity_of
from agentpost._hosting.holders import turn_holder
from agentpost._hosting.session import HostSession
from agentpost._mail.attention import Moment
from agentpost._runtime.abandoned_jobs import recover_abandoned
from agentpost._runtime.scanner import Scanner
from agentpost._store.doorbells import Doorbell, sleep_on_any
from agentpost._store.files import reports_storage_failure
from agentpost._store.lease import Lease
from agentpost._store.pauses import is_paused
from agentpost._store.session_files import Sessions, write_lease_session
from agentpost._store.store import Root, locate_store


class Watcher:
    """Call `start`, then in a loop `hold`, `notice` for each session held, and `sleep`; at last `close`.

    Of all watchers with one host and name, one runs. Only `ring` may be called from another thread.
    """

    def __init__(self, host: str, name: str, *, root: Root = None) -> None:
        self._office = office_of(locate_store(root))
        self._sessions = Sessions(self._office.store.root, host)
        self._lock = self._sessions.watcher_lock(name)
        self._doorbell: Doorbell | None = None
        self._leases: dict[tuple[str, str], _SessionLease] = {}

    @reports_storage_failure
    def start(self) -> bool:
        """Return whether this watcher runs: not if another does, or there is no office. Safe to repeat."""
        if self._lock.is_intact() and self._doorbell and self._doorbell.is_intact():
            return True
        self.close()
        self._office.store.settings()
        if not self._office.store.exists():
            return False
        self._sessions.create()
        if self._lock.try_acquire():
            self._doorbell = self._sessions.doorbells.arm()
            start_alerts(self._office.store, self)
        return self._doorbell is not None

    @reports_storage_failure
    def hold(self, sessions: Iterable[HostSession]) -> list[HostSession]:
        """Beat for exactly these sessions. Return those that own their mailbox; the others are standbys."""
        wanted = {
            (each.id, each.agent): each
            for each in sessions
            if each.agent and self._office.has_agent(each.agent)
        }
        for key in self._leases.keys() - wanted.keys():
            self._leases.pop(key).close()
        for key in wanted.keys() - self._leases.keys():
            self._leases[key] = _SessionLease(self._office, wanted[key].host, key[1])
        self._office.store.outbox.recover_once_a_beat()
        owners = [session for key, session in wanted.items() if self._leases[key].beat(session)]
        if owners:  # The beats come first, or the sweep would take these agents for silent.
            start_housekeeping_if_due(self._office.store)
        return owners

    @reports_storage_failure
    def notice(self, session: HostSession, *, room: int = ROOM, mid_turn: bool = True) -> str:
        """Return the one line that is due, if any, and count it as shown. If it cannot be, `postpone` it.

        With `mid_turn` off, a working session is left to its hooks.
        """
        lease = self._leases[session.id, session.agent or ""]
        return session._tell(lambda announcer: lease.notice(announcer, room, mid_turn))

    def sleep(self, timeout: When = HEARTBEAT_SECONDS) -> None:
        """Sleep until mail comes, a session changes, or the next beat is due."""
        timeout = seconds_until(timeout)
        if self._doorbell is None:
            time.sleep(timeout)
            return
        doorbells = [self._doorbell, *(each.doorbell for each in self._leases.values())]
        sleep_on_any(doorbells, min(timeout, HEARTBEAT_SECONDS))
        for doorbell in doorbells:
            doorbell.clear()

    def ring(self) -> None:
        self._sessions.doorbells.ring()

    @reports_storage_failure
    def close(self) -> None:
        while self._leases:
            self._leases.popitem()[1].close()
        if self._doorbell:
            self._doorbell.close()
            self._doorbell = None
        self._lock.release()
        stop_alerts(self._office.store, self)


class _SessionLease:
    """One session's place at its mailbox: the lease or the standby for it."""

    def __init__(self, office: Office, host: str, agent: str) -> None:
        self._office, self._agent = office, agent
        self._box = office.store.box(agent)
        self._lease = Lease(self._box, host)
        self._scanner: Scanner | None = None
        self._snapshot: dict[str, Any] | None = None
        self._has_looked = False
        self.doorbell = self._box.doorbells.arm()

    def beat(self, session: HostSession) -> bool:
        if not self.doorbell.is_intact():
            stale, self.doorbell = self.doorbell, self._box.doorbells.arm()
            stale.close()
        activity = activity_of(session._record)
        if self._lease.is_intact():
            self._lease.beat(activity)
            return True
        self._lease.release()
        if turn_holder(self._office.store.root, self._box, session._record):
            return False
        if self._lease.try_acquire(activity):
            write_lease_session(self._box, session.id)
            recover_abandoned(self._office, self._agent)
        return self._lease.is_held

    def notice(self, announcer: Announcer, room: int, mid_turn: bool) -> str:
        record = announcer.record
        if record.agent != self._agent:  # The session has joined another agent since the last beat.
            return ""
        if is_paused(self._office.store.root, self._agent):  # Unfinished work must not wake it either.
            return ""
        if self._scanner is None or record.scanner != self._snapshot:  # A hook has looked meanwhile.
            self._scanner = announcer.scanner()
        self._scanner.wants_a_look()
        unfinished, said = "" if self._has_looked else announcer.unfinished_work(), ""
        if record.worked is None or mid_turn:
            moment = Moment.WORKING if record.worked else Moment.IDLE
            said = announcer.announce(self._scanner, moment, room - len(unfinished) - bool(unfinished))
        self._snapshot, self._has_looked = announcer.record.scanner, True
        return f"{said} {unfinished}".strip()

    def close(self) -> None:
        was_owner = self._lease.is_held
        self._lease.release()
        self.doorbell.close()
        if was_owner:
            self._box.doorbells.ring()

"""A watcher's hold on a mailbox in a folder. A hub keeps one for each watcher of its clients."""

from typing import Any, cast

from agentpost._admin.housekeeping import start_housekeeping_if_due
from agentpost._directory.office import Office
from agentpost._hosting.announcer import Announcer, activity_of
from agentpost._hosting.holders import turn_holder
from agentpost._hosting.session import HostSession
from agentpost._mail.attention import Moment
from agentpost._runtime.abandoned_jobs import recover_abandoned
from agentpost._runtime.scanner import Scanner
from agentpost._store.lease import Lease
from agentpost._store.pauses import is_paused
from agentpost._store.session_files import Record, write_lease_session


def keep_house(office: Office, *, has_owner: bool) -> None:
    """Call this after the beats, or the sweep would take their agents for silent."""
    office.store.outbox.recover_once_a_beat()
    if has_owner:
        start_housekeeping_if_due(office.store)


class SessionLease:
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
        self.mend_doorbell()
        return self.beat_for(session._record)

    def mend_doorbell(self) -> None:
        if not self.doorbell.is_intact():
            stale, self.doorbell = self.doorbell, self._box.doorbells.arm()
            stale.close()

    def beat_for(self, record: Record) -> bool:
        activity = activity_of(record)
        if self._lease.is_intact():
            self._lease.beat(activity)
            return True
        self._lease.release()
        if turn_holder(self._office.store.root, self._box, record):
            return False
        if self._lease.try_acquire(activity):
            write_lease_session(self._box, record.id)
            recover_abandoned(self._office, self._agent)
        return self._lease.is_held

    def notice(self, session: HostSession, room: int, mid_turn: bool) -> str:
        return session._tell(lambda announcer: self.announce(cast(Announcer, announcer), room, mid_turn))

    def announce(self, announcer: Announcer, room: int, mid_turn: bool) -> str:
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

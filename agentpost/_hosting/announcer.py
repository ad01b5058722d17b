"""What a host session is told at each point of a turn. It works on a locked record, and gives the new one."""

import json
from typing import Any

from agentpost._core.presence import Activity
from agentpost._core.times import timestamp
from agentpost._directory.office import Office
from agentpost._mail.attention import Moment
from agentpost._mail.hop_counts import HostTurns
from agentpost._runtime.scanner import Scanner
from agentpost._store.lease import Lease, read_heartbeat, record_visit
from agentpost._store.session_files import Record, Sessions, read_lease_session

ROOM = 2000
_MOST_NAMED = ROOM // 44  # An id with its kind and sender takes about 44 characters or more.
_ANOTHER_KIND_OF_CONSUMER = ""


class Announcer:
    def __init__(self, office: Office, host: str, record: Record) -> None:
        self.record = record
        self._office, self._host = office, host
        self._box = office.store.box(record.agent)
        self._turns = HostTurns(self._box, host, record.id)

    def holder(self) -> str | None:
        """Return the id of the session for which the lease is held, or None if it is free."""
        beat = read_heartbeat(self._box)
        if not (beat and beat.locked):
            return None
        return read_lease_session(self._box) if beat.adapter == self._host else _ANOTHER_KIND_OF_CONSUMER

    def greet(self, with_mail: bool) -> str:
        return self._in_hook(Moment.TURN_START if with_mail else None)

    def begin_turn(self) -> str:
        self._set(worked=timestamp(), prompted=timestamp())
        if self._may_speak():
            self._turns.begin(started_by=())
        return self._in_hook(Moment.TURN_START)

    def continue_turn(self) -> str:
        self._set(worked=timestamp())
        if self._may_speak():
            self._turns.step()
        return self._in_hook(Moment.WORKING if self.record.scanner else Moment.TURN_START)

    def end_turn(self) -> str:
        said = ""
        if self._may_speak():
            said = _lines(self.take_postponed(), self._look(self.scanner(), Moment.IDLE))
        self._set(worked=timestamp() if said else None)
        self._visit()
        return said

    def take_postponed(self) -> str:
        said = self.record.postponed
        self._set(postponed="")
        return said

    def sign_off(self) -> None:
        """With no watcher to say that the agent has gone, senders would go on expecting its next check."""
        lease = Lease(self._box, self._host)
        if self.holder() is None and lease.try_acquire(Activity.OFFLINE):
            lease.release()

    def scanner(self) -> Scanner:
        if self.record.scanner is None:
            return Scanner(self._office, self.record.agent)
        return Scanner.resume(self._office, self.record.agent, self.record.scanner)

    def announce(self, scanner: Scanner, moment: Moment, room: int = ROOM) -> str:
        # A turn that mail starts takes its hop count from every letter. One that has begun needs only names.
        notice = scanner.take(moment, most=_MOST_NAMED if moment is Moment.TURN_START else None)
        self._set(scanner=json.loads(json.dumps(scanner.snapshot())))  # This equals what is read back.
        if notice and moment is not Moment.TURN_START:
            self._turns.begin(notice)
        return notice.text(room)

    def _in_hook(self, moment: Moment | None) -> str:
        if not self._may_speak():
            return ""
        scanner = self.scanner()
        notice = self._look(scanner, moment) if moment else ""
        said = _lines(self._brief(scanner.caught_up_on), self.take_postponed(), notice)
        self._visit()
        return said

    def _look(self, scanner: Scanner, moment: Moment) -> str:
        if self.holder() is None:  # Without a holder, nobody else looks for mail that came unannounced.
            scanner.wants_a_look()
        return self.announce(scanner, moment)

    def _brief(self, unread: set[str] | None) -> str:
        if not self.record.owes_brief:
            return ""
        from agentpost._admin.briefing import brief

        self._set(owes_brief=False)
        return str(brief(self._office.store, self._box, unread) or "")

    def _may_speak(self) -> bool:
        holder = self.holder()
        if holder in (None, self.record.id):
            return True
        other = Sessions(self._office.store.root, self._host).read(holder) if holder else None
        return other is not None and _is_handing_over(other, self.record)

    def _visit(self) -> None:
        record_visit(self._box, self._host, activity_of(self.record))

    def _set(self, **fields: Any) -> None:
        self.record = self.record._replace(**fields)


def activity_of(record: Record) -> Activity:
    return Activity.IDLE if record.worked is None else Activity.WORKING


def _is_handing_over(holder: Record, successor: Record) -> bool:
    """Say whether the holder's watcher is about to let go, so that the successor need not wait for it."""
    if not holder.is_open or holder.agent != successor.agent:
        return True
    outranked = (successor.chosen, successor.prompted) > (holder.chosen, holder.prompted)
    return outranked and successor.process is not None and successor.process == holder.process


def _lines(*parts: str) -> str:
    return "\n".join(filter(None, parts))

"""What a host session is told at each point of a turn. It works on a locked record, and gives the new one."""

import json
from typing import Any

from agentpost._core.presence import Activity
from agentpost._core.times import timestamp
from agentpost._directory.office import Office
from agentpost._hosting import WORK_START
from agentpost._hosting.holders import Holder, lease_holder, rival_of
from agentpost._hosting.quiet_marks import QuietMark, remove_quiet_mark
from agentpost._mail.attention import Moment
from agentpost._mail.hop_counts import HostTurns
from agentpost._runtime.scanner import Scanner
from agentpost._store import open_turn
from agentpost._store.lease import Lease, read_heartbeat, record_visit
from agentpost._store.session_files import Record
from agentpost._store.wake_mark import read_wake_mark, remove_wake_mark, write_wake_mark

ROOM = 2000
_MOST_NAMED = ROOM // 44  # An id with its kind and sender takes about 44 characters or more.


class Announcer:
    def __init__(self, office: Office, host: str, record: Record) -> None:
        self.record = record
        self._office, self._host = office, host
        self._box = office.store.box(record.agent)
        self._turns = HostTurns(self._box, host, record.id)

    def is_watched(self) -> bool:
        holder = lease_holder(self._office.store.root, self._box)
        return holder is not None and holder.is_session(self._host, self.record.id)

    def greet(self, with_mail: bool) -> str:
        if rival := self._rival():
            return self._stand_by(rival)
        return self._in_hook(Moment.TURN_START if with_mail else None)

    def begin_turn(self) -> str:
        self._set(worked=timestamp(), prompted=timestamp())
        if rival := self._rival():
            return self._stand_by(rival)
        self._turns.begin(started_by=())
        open_turn.mark_start(self._box)
        said = self._in_hook(Moment.TURN_START)
        remove_wake_mark(self._box)  # The user is here, and has seen this session's earlier turns.
        return said

    def continue_turn(self) -> str:
        mark = QuietMark(self._office.store, self._box)
        self._set(worked=timestamp())
        if rival := self._rival():
            return self._stand_by(rival)
        self._turns.step()
        open_turn.mark_start(self._box)
        return self._in_hook(Moment.WORKING if self.record.scanner else Moment.TURN_START, mark)

    def end_turn(self) -> str:
        if self._rival():
            self._set(worked=None)
            return ""
        said = _lines(self.take_postponed(), self._look(self.scanner(), Moment.IDLE))
        self.stop_working()
        if said:
            self._set(worked=timestamp())
            open_turn.mark_start(self._box)
        self._visit()
        return said

    def stop_working(self) -> str:
        self._set(worked=None)
        if not self.record.standby:
            open_turn.mark_end(self._box)
        return ""

    def unfinished_work(self) -> str:
        """Return the line that wakes an idle session for what an earlier one left half done, if any."""
        if self.record.worked is not None or not open_turn.is_open(self._box):
            return ""
        from agentpost._admin.briefing import brief

        left = brief(self._office.store, self._box)
        if not (left.unfinished or left.tasks):
            return ""
        return f"{WORK_START}{left.name} was cut short when its last session ended. See `agentpost brief`."

    def take_postponed(self) -> str:
        said = self.record.postponed
        self._set(postponed="")
        return said

    def sign_off(self) -> None:
        """With no watcher to say that the agent has gone, senders would go on expecting its next check."""
        remove_quiet_mark(self._office.store.root, self._host, self.record.id)
        lease = Lease(self._box, self._host)
        if not self.record.standby and not self._is_leased() and lease.try_acquire(Activity.OFFLINE):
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
            if self.record.is_followed and not read_wake_mark(self._box):
                write_wake_mark(self._box, self.record.id)
        return notice.text(room)

    def _in_hook(self, moment: Moment | None, mark: QuietMark | None = None) -> str:
        scanner = self.scanner()
        notice = self._look(scanner, moment) if moment else ""
        said = _lines(self._brief(scanner.caught_up_on), self._unseen_work(), self.take_postponed(), notice)
        self._visit()
        if mark and not (said or self.record.is_remote):
            mark.leave(self._host, self.record, scanner.next_look())
        return said

    def _look(self, scanner: Scanner, moment: Moment) -> str:
        if not self._is_leased():  # Without a holder, nobody else looks for mail that came unannounced.
            scanner.wants_a_look()
        return self.announce(scanner, moment)

    def _brief(self, unread: set[str] | None) -> str:
        if not self.record.owes_brief:
            return ""
        from agentpost._hosting.introductions import introduction

        self._set(owes_brief=False, standby="")
        return introduction(self._office, self.record, unread)

    def _unseen_work(self) -> str:
        mark = read_wake_mark(self._box)
        if not mark or mark.session == self.record.id:
            return ""
        from agentpost._hosting.unseen_turns import unseen_work

        said = unseen_work(self._box, mark)
        if self.record.is_followed:  # This turn may itself be a wake.
            write_wake_mark(self._box, self.record.id)
        else:
            remove_wake_mark(self._box)
        return said

    def _rival(self) -> Holder | None:
        return rival_of(self._office.store.root, self._box, self._host, self.record)

    def _stand_by(self, rival: Holder) -> str:
        """The session is told once, and gets its brief when the mailbox comes to it."""
        told = self.record.standby
        self._set(standby="session" if rival.session else "program", owes_brief=True)
        if told == self.record.standby:
            return ""
        agent = self.record.agent
        way = (
            "they join the hub from another folder" if self.record.is_remote else "run `agentpost join --new`"
        )
        return (
            f"AgentPost: {rival} is {agent}, so this one stands by. Leave {agent}'s mail, tasks and locked "
            f"files alone. If the user wants you to have a mailbox, {way}."
        )

    def _is_leased(self) -> bool:
        beat = read_heartbeat(self._box)
        return beat is not None and beat.locked

    def _visit(self) -> None:
        record_visit(self._box, self._host, activity_of(self.record))

    def _set(self, **fields: Any) -> None:
        self.record = self.record._replace(**fields)


def activity_of(record: Record) -> Activity:
    return Activity.IDLE if record.worked is None else Activity.WORKING


def _lines(*parts: str) -> str:
    return "\n".join(filter(None, parts))

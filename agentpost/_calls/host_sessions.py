"""The steps of a host session on another machine, run by the rules that local sessions follow.

The hub keeps a copy of each record, so that sessions can see who holds a mailbox. The copy's id is made
from the agent's name, so a token reaches no other agent's session, and none of the hub's own machine.
"""

import asyncio
import hashlib
import json
import threading
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

import attrs

from agentpost._calls.held import Held
from agentpost._core.async_calls import despite_cancellation, in_thread
from agentpost._core.checks import check_name
from agentpost._core.conversion import from_data
from agentpost._core.errors import InvalidInput, UnsupportedFormat
from agentpost._core.times import timestamp
from agentpost._directory.identification import not_the_human
from agentpost._directory.office import Office
from agentpost._hosting.announcer import Announcer
from agentpost._hosting.back_ends import FolderBackEnd
from agentpost._hosting.old_sessions import forget_old_sessions
from agentpost._hosting.session_lease import SessionLease, keep_house
from agentpost._remote.link import Frame
from agentpost._store.session_files import Record, read_lease_session

_PLAIN_STEPS = ("begin_turn", "continue_turn", "end_turn", "stop_working", "sign_off", "is_watched")


@attrs.frozen
class _SentRecord:
    """What the rules need of a client's record. Its folder and its watcher mean nothing here."""

    id: str
    process: int | None = None
    is_open: bool = False
    chosen: bool = False
    prompted: float = 0
    worked: float | None = None
    is_followed: bool = False
    has_terminal: bool = False
    owes_brief: bool = False
    standby: str = ""
    postponed: str = ""
    scanner: dict[str, Any] | None = None


@attrs.frozen
class _Sent:
    machine: str
    now: float
    record: _SentRecord


def run_step(office: Office, agent: str, step: str, given: Frame) -> Frame:
    back_end = _back_end(office, agent, given.get("host"))

    def run(announcer: Announcer) -> object:
        match step:
            case "greet":
                return announcer.greet(bool(given.get("with_mail")))
            case "set_dialog":
                back_end.set_dialog(announcer.record, bool(given.get("is_open")))
                return None
            case "leave":
                announcer.record = announcer.record._replace(is_open=False, worked=None)
                return None
            case _ if step in _PLAIN_STEPS:
                return getattr(announcer, step)()
        raise UnsupportedFormat(f"This hub has no step {step:.40} for a host session. Upgrade the hub.")

    if step == "end_turn":
        back_end.sweep(agent)
    return _on_copy(back_end, agent, given.get("sent"), run)


class HeldLease(Held):
    """The lease of a client's watcher. It ends with the connection, as a local one does with its process."""

    async def hold(self, office: Office, agent: str, given: Frame) -> None:
        self._office, self._agent, self._back_end = office, agent, _back_end(office, agent, given.get("host"))
        self._lock, self._is_over = threading.Lock(), False
        self._lease = await in_thread(
            partial(SessionLease, office, self._back_end.host, agent), SessionLease.close
        )
        self._loop = asyncio.get_running_loop()
        self._lease.doorbell.listen(self._loop, self._pass_ring_on)
        try:
            await self.keep()
        finally:
            self._lease.doorbell.stop_listening(self._loop)
            await despite_cancellation(self._close)

    async def do_beat(self, host: str, sent: Frame) -> Frame:
        if not self._lease.doorbell.is_intact():
            self._lease.doorbell.stop_listening(self._loop)
            self._lease.mend_doorbell()
            self._lease.doorbell.listen(self._loop, self._pass_ring_on)
        return await self._run(sent, self._beat)

    async def do_notice(self, host: str, sent: Frame, room: int, mid_turn: bool) -> Frame:
        return await self._run(sent, partial(self._lease.announce, room=int(room), mid_turn=bool(mid_turn)))

    async def _run(self, sent: Frame, step: Callable[[Announcer], object]) -> Frame:
        def run() -> Frame:
            self._office.require(self._agent)
            with self._lock:  # A call may still be on its way as the lease is closed.
                return _on_copy(self._back_end, self._agent, sent, (lambda _: "") if self._is_over else step)

        return await in_thread(run)

    def _beat(self, announcer: Announcer) -> bool:
        is_owner = self._lease.beat_for(announcer.record)
        keep_house(self._office, has_owner=is_owner)
        return is_owner

    def _pass_ring_on(self) -> None:
        self._lease.doorbell.clear()
        self.emit({"ring": True})

    def _close(self) -> None:
        with self._lock:
            self._is_over = True
            self._lease.close()


def _back_end(office: Office, agent: str, host: Any) -> FolderBackEnd:
    if office.store.registry.is_humans(agent):
        raise not_the_human(agent)
    return FolderBackEnd(office.root, check_name(host, "host"))


def _on_copy(back_end: FolderBackEnd, agent: str, sent: object, step: Callable[[Announcer], object]) -> Frame:
    """Run a step on the copy of a record. Return what it said, and the fields that it changed."""
    before, sessions = _copy_of(from_data(sent, _Sent), agent), back_end.sessions
    with sessions.locked(before.id) as stored:
        announcer = back_end.announcer(before)
        said = step(announcer)
        after = announcer.record
        kept = after._replace(postponed="", scanner=None)
        if (
            _without_times(kept) != _without_times(stored)
            or after.worked != before.worked
            or not kept.is_open
        ):
            sessions.write(kept, durable=False)
    back_end.follow_change(before, after)
    if not after.is_open and read_lease_session(back_end.store.box(agent)) != after.id:
        sessions.remove(after.id)
    if not stored.is_open and sessions.take_turn_to_sweep():
        forget_old_sessions(sessions)
    changes = {name: new for name, old, new in zip(Record._fields, before, after, strict=True) if new != old}
    return {"said": said, "changes": changes}


def _without_times(record: Record) -> Record:
    return record._replace(prompted=0, worked=record.worked and 1)


def _copy_of(sent: _Sent, agent: str) -> Record:
    """Two machines may use the same ids for their processes, and their clocks may differ."""
    record, shift = sent.record, timestamp() - sent.now
    if record.scanner and "/" in str(record.scanner.get("waiting")):  # Its tokens become names of files.
        raise InvalidInput("The session's record is damaged. Start a new session.")
    name = hashlib.sha256(json.dumps([agent, sent.machine, record.id]).encode()).hexdigest()
    return Record(**attrs.asdict(record, recurse=False))._replace(
        id=f"hub-{name[:32]}",
        agent=agent,
        is_remote=True,
        process=record.process and zlib.crc32(json.dumps([sent.machine, record.process]).encode()),
        prompted=record.prompted + shift,
        worked=record.worked and record.worked + shift,
    )

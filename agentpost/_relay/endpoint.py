"""What a transport drives. It hands parcels to `inbound` and `outbound`, and bulletins to `roster`."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import NamedTuple, Self

from agentpost._core.errors import AgentPostError, InvalidInput, Outdated
from agentpost._core.log import log
from agentpost._core.settings import FORMAT
from agentpost._core.times import timestamp
from agentpost._directory.office import office_of
from agentpost._directory.other_offices import LinkRecord
from agentpost._relay.inbound import Inbound
from agentpost._relay.outbound import Outbound
from agentpost._relay.reports import Reporter
from agentpost._relay.roster import NameTaken, Roster
from agentpost._relay.translation import check_office
from agentpost._relay.wire import (
    Audit,
    AuditResult,
    Chunk,
    Confirmation,
    Fetch,
    Inquiry,
    Item,
    Piece,
    Recall,
    Report,
    Ring,
    pack,
    read_item,
)
from agentpost._store import files
from agentpost._store.doorbells import Doorbell
from agentpost._store.files import reports_storage_failure
from agentpost._store.store import Root, open_store
from agentpost._store.system.doorbells import BellGroup

_POLL_SECONDS = 1.0


class Parcel(NamedTuple):
    """A batch of mail and confirmations for one office."""

    office: str
    data: bytes
    """At most 512 KiB."""


class _Peer(NamedTuple):
    outbound: Outbound
    inbound: Inbound


class Relay:
    """What a transport drives, from one thread, inside a `with` block.

    The transport may lose, repeat and delay what it carries. It must tell truthfully which office
    a parcel or a bulletin comes from.
    """

    def __init__(
        self, office: str, *, root: Root = None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.office = check_office(office)
        self._store = open_store(root)
        self._local = office_of(self._store)
        self._clock = clock
        self._peers: dict[str, _Peer] = {}
        self._doorbells: dict[str, Doorbell] = {}
        self._replies: dict[str, list[Item]] = defaultdict(list)
        self._offices_due: set[str] = set()
        self._server, self._problem = "", "it is starting"
        self._next_poll = 0.0
        self._next_warnings: dict[str, float] = {}

    @reports_storage_failure
    def __enter__(self) -> Self:
        self._store.create()
        with ExitStack() as stack:
            if not stack.enter_context(self._local.other_offices.sole_relay()):
                raise InvalidInput(f"A relay is running for {self._store.root} already. Stop that one first.")
            self._roster = Roster(self._local, self.office, self._clock)
            self._reporter = Reporter(self._local)
            self._doorbell_group = stack.enter_context(closing(BellGroup()))
            stack.callback(self._stop)
            self.beat()
            self._resources = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def fileno(self) -> int:
        """Return a descriptor that is readable from when mail is spooled until `outgoing` is called."""
        return self._doorbell_group.fileno()

    @property
    def is_name_in_doubt(self) -> bool:
        """While this is true, only `hear`: the bulletins may yet show a running office of this name."""
        return self._roster.is_name_in_doubt

    def connected(self, server: str) -> None:
        """Begin with a broker that may have lost everything. `server` is shown by `status`."""
        self._server, self._problem, self._next_poll = server, "", 0.0
        self._roster.start_over()
        self._reporter.start_over()
        for peer in self._peers.values():
            peer.outbound.start_over()
        self.beat()

    def disconnected(self, problem: str) -> None:
        """Record that the transport is down, and why, for `status` and `doctor` to show."""
        self._store.require_not_outdated()
        self._problem = problem
        self.beat()

    def beat(self) -> None:
        """Show `status` and senders how the link stands. Call this each second, connected or not."""
        with self._logging_errors("The link's state could not be written"):
            self._save_link(timestamp())

    def outgoing(self) -> list[Parcel]:
        """Return what to send, in order. Call it each second, after `receive`, and on `fileno`.

        Raises `Outdated` once a later release has taken over the office.
        """
        self._store.require_not_outdated()
        if self._clock() >= self._next_poll:
            self._next_poll = self._clock() + _POLL_SECONDS
            with self._logging_errors("The office could not be read"):
                self._poll()
        self._offices_due.update(self._doorbell_group.take_rung())
        offices, self._offices_due = self._offices_due, set()
        for office in offices:
            with self._logging_errors(f"The spool for {office} is held up"):
                peer, run = self._peer(office), self._roster.runs.get(office)
                self._replies[office] += peer.outbound.due(run, is_online=self._roster.is_online(office))
                peer.inbound.compact_if_due()
        items, self._replies = self._replies, defaultdict(list)
        return [Parcel(office, data) for office in items for data in pack(items[office])]

    def receive(self, office: str, data: bytes) -> None:
        """Take in a parcel. What cannot be understood is logged and dropped."""
        with self._logging_errors(f"A parcel from {office!r:.80} was dropped"):
            if check_office(office) == self.office:
                raise InvalidInput("It bears this office's own name.")
            self._store.settings()
            for line in data.splitlines():
                with self._logging_errors(f"Something from {office} was not taken in"):
                    item = read_item(line)  # Parsing comes first, so that junk creates no office.
                    self._offices_due.add(office)
                    self._replies[office] += _handle(self._peer(office), item)

    def bulletins(self) -> dict[str, bytes]:
        """Return what to tell all offices, by topic, each in place of the last. Call it each second."""
        with self._logging_errors("The agents could not be read"):
            return self._roster.due()
        return {}

    def hear(self, office: str, topic: str, data: bytes, *, is_fresh: bool) -> None:
        """Take in any office's bulletin. One that the broker had stored is not fresh, and shows no life.

        Raises `InvalidInput` if another running office has this one's name.
        """
        with self._logging_errors(f"A bulletin from {office!r:.80} was dropped"):
            was_online = self._roster.is_online(check_office(office))
            self._roster.hear(office, topic, data, is_fresh=is_fresh)
            if office != self.office:
                self._peer(office)
            if self._roster.is_online(office) and not was_online:
                self.beat()

    def _poll(self) -> None:
        """Do the work that no doorbell announces: recover sends, find new offices, and collect reports."""
        self._store.outbox.recover()
        self._offices_due.update(
            name for name in self._local.other_offices.office_names() if name != self.office
        )
        for office in [office for office, doorbell in self._doorbells.items() if not doorbell.is_intact()]:
            self._disarm(office)
        for office, report in self._reporter.due():
            self._replies[office].append(report)

    def _peer(self, office: str) -> _Peer:
        if office not in self._doorbells:
            self._local.other_offices.office(office).create()
            doorbell = self._doorbells[office] = self._store.box(f"@{office}").doorbells.arm()
            self._doorbell_group.add(doorbell, office)
            self._offices_due.add(office)
        if office not in self._peers:
            outbound = Outbound(self._local, self.office, office, self._clock)
            inbound = Inbound(self._local, self.office, office, self._roster.run, self._clock)
            self._peers[office] = _Peer(outbound, inbound)
        return self._peers[office]

    def _disarm(self, office: str) -> None:
        doorbell = self._doorbells.pop(office)
        self._doorbell_group.remove(doorbell)
        doorbell.close()

    def _save_link(self, moment: float) -> None:
        record = LinkRecord(self.office, self._server, moment, self._problem, self._roster.heard, FORMAT)
        self._local.other_offices.save_link(record)

    def _stop(self) -> None:
        for office in list(self._doorbells):
            self._disarm(office)
        with suppress(OSError):
            self._save_link(0)

    @contextmanager
    def _logging_errors(self, what: str) -> Iterator[None]:
        """One bad parcel or mailbox must stop no other, and not fill the log: each is named once a minute."""
        try:
            yield
        except (NameTaken, Outdated):
            raise
        except (AgentPostError, OSError) as error:
            if self._clock() >= self._next_warnings.get(what, 0):
                self._next_warnings[what] = self._clock() + 60
                log.warning("%s. %s", what, files.explained(error))


def _handle(peer: _Peer, item: Item) -> list[Item]:
    match item:
        case Piece():
            return peer.inbound.take(item)
        case Fetch():
            return peer.outbound.serve(item)
        case Chunk():
            return peer.inbound.take_chunk(item)
        case Ring():
            peer.inbound.ring(item)
        case Confirmation():
            peer.outbound.confirm(item)
        case Report():
            peer.outbound.record(item)
        case Inquiry():
            return peer.outbound.answer(item)
        case Audit():
            return [peer.inbound.audit(item)]
        case Recall():
            return peer.inbound.report_again(item)
        case AuditResult():
            peer.outbound.send_again(item)
    return []

"""The one owner of the hop count that an agent's next letter carries. `hop_rules.py` has the arithmetic.

A handler's count belongs to its own call, so the agent's other threads and handlers never see it. The
count of an explicit turn or a host's turn belongs to the whole agent, whose tools may be other processes.
"""

from collections.abc import Iterable
from contextvars import ContextVar

from agentpost._core.letters import Envelope, Kind
from agentpost._core.names import OPERATOR_NAME
from agentpost._core.presence import Activity
from agentpost._core.times import timestamp
from agentpost._mail import hop_rules
from agentpost._mail.hop_rules import Count
from agentpost._mail.resumed_letters import as_resumed
from agentpost._store.lease import read_heartbeat
from agentpost._store.mail_folder import MailFolder
from agentpost._store.store import Store
from agentpost._store.turn_file import SharedTurn, read_turn, remove_turn, write_turn


class _HandlerCall:
    """Mutable, because the threads and tasks that a handler starts each get a copy of its context."""

    def __init__(self, box: MailFolder, count: Count) -> None:
        self.box, self.count = box, count


_handler_call: ContextVar[_HandlerCall | None] = ContextVar("handler_call", default=None)


def enter_handler(box: MailFolder, letters: Iterable[Envelope]) -> None:
    """Count what this thread or task sends from now on as caused by these letters."""
    _handler_call.set(_HandlerCall(box, _caused_by(box, letters)))


def is_in_handler(box: MailFolder) -> bool:
    return _handler_of(box) is not None


def count_for(
    store: Store, box: MailFolder, kind: Kind, body: str, replying_to: Envelope | None, *, has_payload: bool
) -> Count:
    """Return the count of a letter that this agent sends now."""
    replying_to = replying_to and as_resumed(box, replying_to)
    if call := _handler_of(box):
        return Count(hop_rules.inherited(call.count, replying_to).hops)
    turn = _running_turn(store, box)
    if not turn and box.name == OPERATOR_NAME:
        return Count()
    count = hop_rules.inherited(turn and Count(turn.hops, turn.chatter), replying_to)
    # Programs trade short letters as their work, so only a coding agent's letters can be chatter.
    if turn and turn.session and turn.steps <= hop_rules.STEPS_WITHOUT_WORK:
        return Count(count.hops, hop_rules.chatter_of(count, kind, body, has_payload=has_payload))
    return Count(count.hops)


def start_again(box: MailFolder) -> None:
    """Count the rest of the agent's running turn from zero."""
    if call := _handler_of(box):
        call.count = Count()
    elif turn := read_turn(box):
        write_turn(box, turn._replace(hops=0, chatter=0))


class HostTurns:
    """The turns of one host session. Call it only while that session may speak for its mailbox."""

    def __init__(self, box: MailFolder, host: str, session: str) -> None:
        self._box, self._fresh = box, SharedTurn(host, session, *Count())

    def begin(self, started_by: Iterable[Envelope]) -> None:
        write_turn(self._box, self._fresh._replace(**_caused_by(self._box, started_by)._asdict()))

    def step(self) -> None:
        turn = read_turn(self._box)
        if not turn or (turn.adapter, turn.session) != (self._fresh.adapter, self._fresh.session):
            turn = self._fresh
        if turn.steps <= hop_rules.STEPS_WITHOUT_WORK:
            write_turn(self._box, turn._replace(steps=turn.steps + 1))


class ExplicitTurns:
    """A runtime's `turn()` blocks, of which the outermost decides. Safe for threads."""

    def __init__(self, box: MailFolder, adapter: str) -> None:
        import threading  # Commands have no runtime, and save 0.4 ms without this module.

        self._box, self._adapter = box, adapter
        self._lock = threading.Lock()
        self._depth = 0
        self._count = Count()
        self._is_owner = False

    def hand_over(self, letters: Iterable[Envelope]) -> None:
        """Remember the mail that the next turn is started by, unless it names its own."""
        with self._lock:
            if not self._depth:
                self._count = _caused_by(self._box, letters)

    def begin(self, started_by: Iterable[Envelope] | None) -> None:
        with self._lock:
            if not self._depth:
                if started_by is not None:
                    self._count = _caused_by(self._box, started_by)
                elif call := _handler_of(self._box):
                    self._count = call.count
            self._depth += 1
            if self._depth == 1:
                self._share()

    def end(self) -> None:
        with self._lock:
            if self._depth == 1:
                self._depth, self._count = 0, Count()
                self._share()
            elif self._depth:
                self._depth -= 1

    def set_owner(self, is_owner: bool) -> None:
        """Only the mailbox's consumer shares its turn. A new one drops what a dead one has left."""
        with self._lock:
            self._is_owner = is_owner
            self._share()

    def _share(self) -> None:
        if self._is_owner and self._depth:
            write_turn(self._box, SharedTurn(self._adapter, "", *self._count))
        elif self._is_owner:
            remove_turn(self._box)


def _caused_by(box: MailFolder, letters: Iterable[Envelope]) -> Count:
    return hop_rules.caused_by(as_resumed(box, letter) for letter in letters)


def _handler_of(box: MailFolder) -> _HandlerCall | None:
    call = _handler_call.get()
    return call if call and call.box.folder == box.folder else None


def _running_turn(store: Store, box: MailFolder) -> SharedTurn | None:
    """Return the shared turn, unless it has ended or whoever began it has gone."""
    turn = read_turn(box)
    beat = turn and read_heartbeat(box)
    if not (turn and beat and beat.adapter == turn.adapter and beat.is_running(timestamp())):
        return None
    if not turn.session:
        return turn if beat.activity is Activity.WORKING else None

    from agentpost._store.session_files import Sessions

    # A watcher's heartbeat shows the start and the end of a turn only a moment later.
    record = Sessions(store.root, turn.adapter).read(turn.session)
    return turn if record and record.agent == box.name and record.worked is not None else None

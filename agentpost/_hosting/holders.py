"""Who holds a mailbox: a host session, another kind of consumer, or nobody."""

from typing import NamedTuple

from agentpost._core.times import timestamp
from agentpost._hosting.host_processes import is_host_running
from agentpost._store.lease import read_heartbeat
from agentpost._store.mail_folder import MailFolder
from agentpost._store.session_files import Record, Sessions, read_lease_session
from agentpost._store.turn_file import read_turn

_REMOTE_TURN_SECONDS = 60


class Holder(NamedTuple):
    adapter: str
    session: Record | None
    """None for a consumer that is no host session, such as a Python runtime."""

    def is_session(self, host: str, session_id: str) -> bool:
        return self.session is not None and (self.adapter, self.session.id) == (host, session_id)

    def __str__(self) -> str:
        return f"another {self.adapter} session" if self.session else f"a program ({self.adapter})"


def lease_holder(root: str, box: MailFolder) -> Holder | None:
    beat = read_heartbeat(box)
    if not (beat and beat.locked):
        return None
    return Holder(beat.adapter, Sessions(root, beat.adapter).read(read_lease_session(box)))


def turn_holder(root: str, box: MailFolder, asking: Record | None = None) -> Holder | None:
    """A session with no watcher, such as `claude -p`, holds its mailbox while its turn runs."""
    turn = read_turn(box)
    if not (turn and turn.session) or (asking and turn.session == asking.id):
        return None
    other = Sessions(root, turn.adapter).read(turn.session)
    if not (other and other.agent == box.name and other.worked is not None and other.process):
        return None
    is_same_process = asking is not None and asking.process == other.process
    return Holder(turn.adapter, other) if not is_same_process and _is_alive(other) else None


def _is_alive(record: Record) -> bool:
    """A hub cannot see its client's processes, so such a turn counts for a while after its last hook."""
    if record.is_remote:
        return timestamp() - (record.worked or 0) < _REMOTE_TURN_SECONDS
    return is_host_running(record)


def holder_of(root: str, box: MailFolder) -> Holder | None:
    return lease_holder(root, box) or turn_holder(root, box)


def rival_of(root: str, box: MailFolder, host: str, record: Record) -> Holder | None:
    """Return the holder for which this session must stand by, if there is one."""
    holder = lease_holder(root, box) or turn_holder(root, box, record)
    if holder is None or holder.is_session(host, record.id):
        return None
    return None if holder.session and _is_handing_over(holder.session, record) else holder


def _is_handing_over(holder: Record, successor: Record) -> bool:
    """Say whether the holder's watcher is about to let go, so that the successor need not wait for it."""
    if not holder.is_open or holder.agent != successor.agent:
        return True
    is_in_use = holder.is_followed and (holder.worked is not None or holder.has_terminal)
    outranked = (successor.chosen, False, successor.prompted) > (holder.chosen, is_in_use, holder.prompted)
    return outranked and successor.process is not None and successor.process == holder.process

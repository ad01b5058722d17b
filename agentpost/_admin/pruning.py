"""Find the agents that nobody runs any more, and remove their profiles. Their mail stays."""

from collections.abc import Container
from datetime import UTC, datetime

from agentpost._admin.removal import remove_agent
from agentpost._admin.reports import IdleAgent
from agentpost._core.times import timestamp
from agentpost._directory.office import Office
from agentpost._store import arrivals, system
from agentpost._store.history import Event
from agentpost._store.lease import read_heartbeat
from agentpost._store.mail_folder import SENT, UNREAD
from agentpost._tasks.board_state import BoardStateFile


def idle_agents(office: Office, cutoff: datetime) -> tuple[IdleAgent, ...]:
    """An agent that is live, is in a turn, or holds a task or a lock, is never idle."""
    store, found = office.store, []
    board = BoardStateFile(store.root).load()
    holders = {*board.holders(), *board.awaiting_approval.values()}
    for name in store.registry.names():
        is_in_use = office.is_live(name) or name in holders or _is_in_hooked_turn(office, name)
        if not is_in_use and (active := _last_active(office, name)) <= cutoff:
            found.append(IdleAgent(name, active, len(arrivals.survey(store.box(name), (UNREAD,)).tokens)))
    return tuple(found)


def prune(office: Office, cutoff: datetime, only: Container[str] | None) -> tuple[IdleAgent, ...]:
    if not office.store.exists():
        return ()
    with office.store.changing_registry():
        idle = tuple(each for each in idle_agents(office, cutoff) if only is None or each.name in only)
        for each in idle:
            remove_agent(office, each.name, delete_mail=False)
    return idle


def _is_in_hooked_turn(office: Office, name: str) -> bool:
    """A session that has only hooks is not live, even while it works or waits at a dialog."""
    beat = read_heartbeat(office.store.box(name))
    return beat is not None and beat.is_in_hooked_turn(timestamp())


def _last_active(office: Office, name: str) -> datetime:
    """Return when an agent was last registered or seen, or last sent or claimed a letter."""
    box = office.store.box(name)
    sent = [
        arrivals.envelope_if_sound(box, each, (SENT,)) for each in box.sent_log.latest(1, box.sent_log.size())
    ]
    history, _ = box.history.since(max(box.history.size() - 256, 0))
    signs = [
        datetime.fromtimestamp(system.stat(f"{box.folder}/profile.toml").st_mtime, UTC),
        office.presence(name).last_seen,
        *(letter.date for letter in sent if letter),
        *(moment for _, event, moment in history if event is Event.CLAIMED),
    ]
    return max(filter(None, signs))

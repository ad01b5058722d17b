"""Which holders of tasks and locks are away. It imports little, because a hook asks before every edit."""

from datetime import UTC, datetime, timedelta

from agentpost._core.letters import Kind
from agentpost._core.presence import SILENT_AFTER_SECONDS
from agentpost._core.times import now, timestamp
from agentpost._store import arrivals
from agentpost._store.activity_marks import last_activity
from agentpost._store.lease import read_heartbeat
from agentpost._store.mail_folder import SENT, MailFolder
from agentpost._store.store import Store
from agentpost._tasks.board_state import BoardState

# A session that is only being restarted is back within this time.
_CLOSED_AFTER_SECONDS = 120


def silent_among(store: Store, state: BoardState, names: set[str]) -> set[str]:
    """Return those who were removed, or have shown no sign of life for `stale_after_seconds`.

    A sign of life that it finds is noted in `BoardState.seen`, so that the next look is quick.
    """
    silent = {name for name in names if not store.registry.has(name)}
    if not (limit := store.settings().stale_after_seconds):
        return silent
    cutoff = now() - timedelta(seconds=limit)
    for name in names - silent:
        if state.seen.get(name, cutoff) <= cutoff:
            if sign := _sign_of_life(store, name, cutoff):
                state.seen[name] = sign
            else:
                silent.add(name)
    return silent


def with_closed_sessions(store: Store, state: BoardState) -> set[str]:
    """Return the owners of claimed tasks whose session ended a while ago, and who have not acted since."""
    return {name for name in set(state.claimed.values()) if _has_closed_session(store, name)}


def _has_closed_session(store: Store, name: str) -> bool:
    beat = read_heartbeat(store.box(name))
    if beat is None or beat.locked or not beat.resident:
        return False
    # A killed session may have acted for a moment after its last beat.
    has_acted_since = last_activity(store.root, name) > beat.time + SILENT_AFTER_SECONDS
    return not has_acted_since and timestamp() - beat.time > _CLOSED_AFTER_SECONDS


def _sign_of_life(store: Store, name: str, cutoff: datetime) -> datetime | None:
    box = store.box(name)
    beat = read_heartbeat(box)
    if beat and beat.locked:  # Its process is alive, though it has missed its beats if the machine slept.
        return now()
    latest = max(beat.time if beat else 0, last_activity(store.root, name))
    if latest > cutoff.timestamp():
        return datetime.fromtimestamp(latest, UTC)
    return _last_letter(box, cutoff)


def _last_letter(box: MailFolder, cutoff: datetime) -> datetime | None:
    for token in reversed(box.sent_log.arrivals_after(None)):
        if letter := arrivals.envelope_if_sound(box, token, (SENT,)):
            if letter.date <= cutoff:
                break
            if letter.kind is not Kind.TASK:  # The board sends those, also in a silent agent's name.
                return letter.date
    return None

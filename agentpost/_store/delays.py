"""Letters that are not due yet lie in `delayed/`. Whoever next looks for mail moves the due ones on.

A letter is due at the time in its header, or at the one in `due/TOKEN` if it was released with a delay.
"""

import math
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple
from weakref import WeakKeyDictionary

from agentpost._core.letters import Envelope, Notify
from agentpost._core.times import timestamp
from agentpost._store import arrivals, files
from agentpost._store.letter_files import DamagedLetter
from agentpost._store.mail_folder import DELAYED, UNREAD, MailFolder


class _Schedule(NamedTuple):
    revision: int | None
    times: Mapping[str, float]
    """By token. A time may be too early, if its letter has since been served and delayed again."""
    earliest: float


_MANY = 50
"""With so many delayed letters, one process spares the next from opening them all."""
_UNKNOWN = _Schedule(None, {}, math.inf)
_schedules: WeakKeyDictionary[MailFolder, _Schedule] = WeakKeyDictionary()


def release_until(box: MailFolder, token: str, due: datetime, shelves: tuple[str, ...]) -> bool:
    """Delay a letter that lies on one of these shelves. False means that it does not."""
    if not box.shelf_with(token, shelves):
        return False
    files.replace(box.due_path(token), repr(due.timestamp()).encode())
    return box.delay(token, shelves)


def forget_due_time(box: MailFolder, token: str) -> None:
    files.remove_with_staged(box.due_path(token))


def due_at(box: MailFolder, token: str) -> datetime:
    return datetime.fromtimestamp(_due_time(box, token), UTC)


def next_due(box: MailFolder) -> float:
    """Return when `deliver_due` next has work, as far as its last call saw. This reads no file."""
    return _schedules.get(box, _UNKNOWN).earliest


def deliver_due(box: MailFolder) -> None:
    """Make the letters whose time has come unread. With none delayed, this costs one `stat`."""
    known, revision, moment = _schedules.get(box, _UNKNOWN), box.revision(DELAYED), timestamp()
    if revision is not None and revision == known.revision and moment < known.earliest:
        return
    tokens = box.tokens(DELAYED)
    is_shared = revision is not None and len(tokens) >= _MANY and not known.times
    state = f"{revision} {len(tokens)}"
    if is_shared and moment < (earliest := _saved_earliest(box, state)):
        _schedules[box] = _Schedule(revision, {}, earliest)
        return
    times = {
        token: time if (time := known.times.get(token, 0)) > moment else _due_time(box, token)
        for token in tokens
    }
    if due := sorted((time, token) for token, time in times.items() if time <= moment):
        _make_unread(box, [token for _, token in due])
    later = {token: time for token, time in times.items() if time > moment}
    _schedules[box] = _Schedule(revision, later, min(later.values(), default=math.inf))
    if is_shared and not due:
        with suppress(OSError):
            box.sync(DELAYED)  # After a power cut the folder could have its new time and its old files.
            files.replace(_earliest_path(box), f"{min(later.values())} {state}".encode(), durable=False)


def _saved_earliest(box: MailFolder, state: str) -> float:
    """Return when the first letter is due, if an earlier process found the folder in this state. Else 0."""
    earliest, _, saved_state = files.read(_earliest_path(box)).decode(errors="replace").partition(" ")
    with suppress(ValueError):
        return float(earliest) if saved_state == state else 0
    return 0


def _earliest_path(box: MailFolder) -> str:
    return f"{box.adapter_folder}/next-due"


def _make_unread(box: MailFolder, tokens: list[str]) -> None:
    box.restored_log_of(UNREAD)  # Lost records come before these letters', whatever their dates.
    moved: list[Envelope] = []
    try:
        for token in tokens:
            if box.move(token, DELAYED, UNREAD) and (
                envelope := arrivals.envelope_if_sound(box, token, (UNREAD,))
            ):
                moved.append(envelope)
    finally:
        _announce(box, moved)
    if moved:
        box.sync(UNREAD)


def _announce(box: MailFolder, letters: list[Envelope]) -> None:
    """A letter enters the arrival log only when it is first due, so that no cursor has passed it."""
    released = {each.token for each in letters if files.exists(box.due_path(each.token))}
    if fresh := [each for each in letters if each.token not in released]:
        arrivals.adopt(box, UNREAD, fresh)
        box.doorbells.ring()
    for each in letters:
        if each.token in released:  # Its reader asked to be told again, so silent mail wakes it too.
            box.ring_again(each.token, Notify.IDLE if each.notify is Notify.SILENT else "")


def _due_time(box: MailFolder, token: str) -> float:
    with suppress(ValueError):
        return float(files.read(box.due_path(token)))
    with suppress(DamagedLetter):  # A damaged letter is due at once, and is reported as unread ones are.
        if (envelope := box.envelope(token, (DELAYED,))) and envelope.not_before:
            return envelope.not_before.timestamp()
    return 0

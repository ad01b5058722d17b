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


_UNKNOWN = _Schedule(None, {}, math.inf)
_schedules: WeakKeyDictionary[MailFolder, _Schedule] = WeakKeyDictionary()


def release_until(box: MailFolder, token: str, due: datetime, shelves: tuple[str, ...]) -> bool:
    """Delay a letter that lies on one of these shelves. False means that it does not."""
    if not box.shelf_with(token, shelves):
        return False
    files.replace(_due_path(box, token), repr(due.timestamp()).encode())
    return box.delay(token, shelves)


def forget_due_time(box: MailFolder, token: str) -> None:
    files.remove_with_staged(_due_path(box, token))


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
    times = {
        token: time if (time := known.times.get(token, 0)) > moment else _due_time(box, token)
        for token in box.tokens(DELAYED)
    }
    if due := sorted((time, token) for token, time in times.items() if time <= moment):
        _make_unread(box, [token for _, token in due])
    later = {token: time for token, time in times.items() if time > moment}
    _schedules[box] = _Schedule(revision, later, min(later.values(), default=math.inf))


def _make_unread(box: MailFolder, tokens: list[str]) -> None:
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
    released = {each.token for each in letters if files.exists(_due_path(box, each.token))}
    if fresh := [each for each in letters if each.token not in released]:
        arrivals.adopt(box, UNREAD, fresh)
        box.doorbells.ring()
    for each in letters:
        if each.token in released:  # Its reader asked to be told again, so silent mail wakes it too.
            box.ring_again(each.token, Notify.IDLE if each.notify is Notify.SILENT else "")


def _due_time(box: MailFolder, token: str) -> float:
    with suppress(ValueError):
        return float(files.read(_due_path(box, token)))
    with suppress(DamagedLetter):  # A damaged letter is due at once, and is reported as unread ones are.
        if (envelope := box.envelope(token, (DELAYED,))) and envelope.not_before:
            return envelope.not_before.timestamp()
    return 0


def _due_path(box: MailFolder, token: str) -> str:
    return f"{box.folder}/due/{token}"

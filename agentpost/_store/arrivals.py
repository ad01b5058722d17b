"""Letters in order of arrival. The folders say what is there, and the arrival log says when it came."""

import math
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from typing import NamedTuple

from agentpost._core.letters import Envelope, State
from agentpost._core.names import is_remote
from agentpost._core.times import now
from agentpost._store import files, system
from agentpost._store.commits import entries_in
from agentpost._store.letter_files import DamagedLetter
from agentpost._store.mail_folder import ANYWHERE, CLAIMED, DELAYED, RECEIVED, SENT, UNREAD, MailFolder
from agentpost._store.toml_files import warn_of_damage

# Looking for letters that came by `cp` may take this share of a reader's time.
_SWEEP_SHARE = 1 / 20


class Survey(NamedTuple):
    tokens: list[str]
    end: int
    """The arrival log's size before the folder was listed: all that comes later lies past it."""
    foreign: set[str]
    """Files that are no letters, or not yet: somebody may still be copying them in."""
    replies: set[str]
    """Those of `tokens` that reply to another letter are among these."""
    holds_until: float = 0
    """Until then the result changes only with the folders or the log. Zero if a file itself may change."""


def survey(box: MailFolder, shelves: tuple[str, ...]) -> Survey:
    """List shelves in order of arrival, taking in any letter that the arrival log lacks."""
    if shelves == (DELAYED,):  # They have not arrived yet.
        return Survey(sorted(box.tokens(DELAYED)), box.received_log.size(), set(), set())
    started = time.monotonic()
    arrival_log = box.log_of(shelves[0])
    end, present = arrival_log.size(), box.tokens(*shelves)
    tokens, doubtful, replies = arrival_log.order(present, end)
    foreign: set[str] = set()
    holds_until = math.inf if len(tokens) == len(present) else 0
    if len(tokens) < len(present):
        # A letter that is still in the outbox will be recorded by whoever finishes its delivery.
        unlogged, foreign = _read_letters(
            box, shelves, present.difference(tokens, entries_in(box.outbox_folder))
        )
        if unlogged and adopt(box, shelves[0], unlogged):
            end, present = arrival_log.size(), box.tokens(*shelves)
            tokens, doubtful, replies = arrival_log.order(present, end)
        else:
            tokens += [each.token for each in unlogged]
            replies.update(each.token for each in unlogged if each.in_reply_to)
    if doubtful:
        ends = {each: _sound_until(box, each, shelves) for each in tokens if each in doubtful}
        tokens = [each for each in tokens if ends.get(each, math.inf)]
        holds_until = min([holds_until, *ends.values()])
    finished = time.monotonic()
    box.next_sweep = finished + (finished - started) / _SWEEP_SHARE
    return Survey(tokens, end, foreign, replies, holds_until)


def lasting(box: MailFolder) -> set[str]:
    """Return the letters that are unread or claimed, have no lifetime, and have not been taken back."""
    arrival_log = box.received_log
    found = arrival_log.order(box.tokens(UNREAD, *CLAIMED), arrival_log.size())
    return set(found.tokens).difference(found.doubtful, files.names_in(box.withdrawal_path("")))


def is_sweep_due(box: MailFolder) -> bool:
    return time.monotonic() >= box.next_sweep


def envelope_if_sound(box: MailFolder, token: str, shelves: tuple[str, ...]) -> Envelope | None:
    """Return None for a letter that is gone from these shelves, has just expired, or is damaged."""
    try:
        return _unexpired(box, box.envelope(token, shelves))
    except DamagedLetter as damage:
        note_damage(box, shelves[0], token, damage)
        return None


def find_anywhere(boxes: Iterable[MailFolder], token: str) -> tuple[MailFolder, Envelope] | None:
    """Return the first of these mailboxes that holds a sound copy of a letter, with that copy."""
    for box in boxes:
        if box.shelf_with(token, ANYWHERE) and (envelope := envelope_if_sound(box, token, ANYWHERE)):
            return box, envelope
    return None


def is_letter(box: MailFolder, token: str, shelf: str) -> bool:
    with suppress(DamagedLetter):
        return box.envelope(token, (shelf,)) is not None
    return False


def note_damage(box: MailFolder, shelf: str, token: str, damage: DamagedLetter) -> None:
    warn_of_damage(box.folder, str(damage))
    with suppress(OSError):
        box.restored_log_of(shelf).record(f"~{token}")


def restore_log(box: MailFolder, shelf: str) -> None:
    """Add by date the letters that a log has lost. No living sender has one placed: each calls this first."""
    arrival_log, shelves = box.log_of(shelf), (SENT,) if shelf == SENT else RECEIVED
    with _adding_to_logs(box):
        if arrival_log.may_lack_records():
            present = box.tokens(*shelves)
            logged = arrival_log.order(present, arrival_log.size()).tokens
            unlogged, _ = _read_letters(box, shelves, present.difference(logged))
            _add_to_log(box, shelf, [each for each in unlogged if not _is_retracted_early(each)])
            system.utime(arrival_log.path)  # It counts as restored even if it had lost nothing.


def adopt(box: MailFolder, shelf: str, unlogged: Sequence[Envelope]) -> bool:
    """Add letters to the arrival log, after any that it has lost. False if it cannot be written."""
    try:
        box.restored_log_of(shelf)
        with _adding_to_logs(box):
            _add_to_log(box, shelf, unlogged)
    except OSError:
        return False
    return True


def oldest_unread(box: MailFolder) -> Iterator[tuple[str, int | None]]:
    """Yield what may be the oldest unread letters, each with a place for `set_bookmark`.

    The bookmark spares a drain from listing the backlog. It is a hint: a wrong one costs a listing.
    """
    bookmark = files.read(box.bookmark_path).strip()
    offset = int(bookmark) if bookmark.isdigit() and len(bookmark) < 18 else 0
    yield from box.received_log.page(offset)
    rest = survey(box, (UNREAD,))
    for token in rest.tokens:
        yield token, box.received_log.offset_after(token)
    if rest.end != offset:
        set_bookmark(box, rest.end)


def set_bookmark(box: MailFolder, offset: int | None) -> None:
    with suppress(OSError):
        descriptor = files.open_creating(box.bookmark_path)
        try:
            system.pwrite(descriptor, b"%-17d" % (offset or 0), 0)
        finally:
            os.close(descriptor)


def _adding_to_logs(box: MailFolder) -> AbstractContextManager[int]:
    return files.locked(f"{box.adapter_folder}/adopting")


def _add_to_log(box: MailFolder, shelf: str, letters: Sequence[Envelope]) -> None:
    arrival_log = box.log_of(shelf)
    for each in letters:
        box.index(each)
    known = set(arrival_log.order({each.token for each in letters}, arrival_log.size()).tokens)
    arrival_log.record_arrivals(
        each for each in letters if each.token not in known and _has_arrived(box, each)
    )


def _has_arrived(box: MailFolder, letter: Envelope) -> bool:
    """A delayed letter has arrived only if it was released with its delay."""
    return letter.state is not State.DELAYED or files.exists(box.due_path(letter.token))


def _is_retracted_early(letter: Envelope) -> bool:
    """Such a letter was never due, so the log has lost no record of it."""
    return letter.state is State.RETRACTED and letter.not_before is not None and letter.not_before > now()


def _read_letters(
    box: MailFolder, shelves: tuple[str, ...], tokens: set[str]
) -> tuple[list[Envelope], set[str]]:
    """Split files that the arrival log lacks into letters, oldest first, and the rest."""
    unlogged, foreign = [], set()
    for token in tokens:
        try:
            if envelope := box.envelope(token, shelves):
                unlogged.append(envelope)
        except DamagedLetter:
            foreign.add(token)
    return sorted(unlogged, key=lambda each: (each.date, each.message_id)), foreign


def _sound_until(box: MailFolder, token: str, shelves: tuple[str, ...]) -> float:
    """Return when a letter expires. Zero means that it has left these shelves, or is damaged."""
    try:
        letter = _unexpired(box, box.letter(token, shelves))
    except DamagedLetter as damage:
        warn_of_damage(box.folder, str(damage))
        return 0
    if letter is None:
        return 0
    return letter.expires.timestamp() if letter.expires else math.inf


def _unexpired(box: MailFolder, envelope: Envelope | None) -> Envelope | None:
    if envelope and envelope.expires and envelope.state is State.UNREAD and envelope.has_expired(now()):
        if envelope.replaces and is_remote(box.name):
            # A replacement stays in the spool, since the other office has yet to take back the original.
            return envelope
        box.expire(envelope.token)
        return None
    return envelope

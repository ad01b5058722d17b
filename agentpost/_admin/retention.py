"""Retention: a thread goes whole after N days without activity, and never while any of it is unread."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import chain, islice

from agentpost._admin import purging
from agentpost._admin.reports import Purge, Retention
from agentpost._admin.retention_schedule import INTERVAL, THREADS_IN_PASSING, is_due
from agentpost._core.errors import AgentPostError
from agentpost._core.ids import token_of
from agentpost._core.letters import Envelope, Kind
from agentpost._core.times import now
from agentpost._mail.failure_marks import is_failed
from agentpost._store import arrivals, retention_record
from agentpost._store.history import Event
from agentpost._store.mail_folder import DELAYED, RECEIVED, SENT, SERVING, UNREAD, MailFolder
from agentpost._store.store import Store
from agentpost._store.toml_files import warn_of_damage

_Thread = dict[Envelope, set[MailFolder]]
"""Each letter of a conversation, with the mailboxes that may hold it."""


class _InHand:
    """The letters that were unread when a run began, or were handled after its cutoff, up to this moment."""

    def __init__(self, boxes: list[MailFolder], cutoff: datetime) -> None:
        self._cutoff = cutoff
        self._tokens = {token for box in boxes for token in arrivals.survey(box, (UNREAD,)).tokens}
        self._read_up_to: dict[MailFolder, int] = {}

    def includes_any(self, thread: _Thread) -> bool:
        for box in set(chain.from_iterable(thread.values())):
            records, self._read_up_to[box] = box.history.since(self._read_up_to.get(box, 0))
            self._tokens.update(
                token for token, event, at in records if at > self._cutoff and event is not Event.ANNOUNCED
            )
        return any(letter.token in self._tokens for letter in thread)


def status(store: Store) -> Retention:
    days, last = store.settings().retention_days, retention_record.last_run(store)
    due = list(_idle_threads(store))
    upcoming = Purge(max(now(), last[0] + INTERVAL) if last else now(), len(due), sum(map(len, due)))
    return Retention(days, Purge(*last) if last else None, upcoming if days else None)


def purge(store: Store) -> Purge:
    if not store.settings().retention_days:
        return Purge(now(), 0, 0)
    with purging.sole_purger(store, wait=True):
        return _purge(store, None)


def purge_if_due(store: Store) -> None:
    """There is no daemon: runtimes and senders call this in a thread, and once an hour one does the work."""
    try:
        if store.settings().retention_days and is_due(store):
            with purging.sole_purger(store, wait=False) as is_sole:
                if is_sole:
                    _purge(store, THREADS_IN_PASSING)
    except (OSError, AgentPostError) as error:
        warn_of_damage(store.root, f"retention could not run: {error}")


def _purge(store: Store, limit: int | None) -> Purge:
    threads = 0
    with purging.deleting(store) as tokens:
        for thread in islice(_idle_threads(store), limit):
            purging.delete_thread(store, thread)
            threads += 1
            tokens.update(letter.token for letter in thread)
    done = Purge(now(), threads, len(tokens))
    retention_record.record_run(store, done.time, done.threads, done.letters)
    return done


def _idle_threads(store: Store) -> Iterator[_Thread]:
    """Each is judged just before it is yielded, which leaves a fresh reply next to no time to cross it."""
    days = store.settings().retention_days
    if not days:
        return
    cutoff = now() - timedelta(days=min(days, 100_000))
    boxes = [*store.boxes(), *store.spools()]
    in_hand = _InHand(boxes, cutoff)
    judged: set[str] = set()
    for box in boxes:
        for letter in _old_letters(box, cutoff):
            if letter.token not in judged:  # A power cut may restore a letter without its index entry.
                thread = _gather(store, letter, box, boxes)
                judged.update(each.token for each in thread)
                # A question is active until its deadline.
                is_old = all(max(each.date, each.deadline or each.date) <= cutoff for each in thread)
                if is_old and _is_finished(store, thread) and not in_hand.includes_any(thread):
                    yield thread


def _old_letters(box: MailFolder, cutoff: datetime) -> Iterator[Envelope]:
    for shelves in (RECEIVED, (SENT,)):
        for token in arrivals.survey(box, shelves).tokens:
            if letter := arrivals.envelope_if_sound(box, token, shelves):
                if letter.date > cutoff:
                    break
                yield letter


def _gather(store: Store, member: Envelope, found_in: MailFolder, everywhere: list[MailFolder]) -> _Thread:
    senders = {entry.token: [store.box(entry.sender)] for entry in store.threads.entries(member)}
    thread: _Thread = {}
    for token in {token_of(member.thread_id), member.token, *senders}:
        if found := arrivals.find_anywhere(chain(senders.get(token, ()), [found_in], everywhere), token):
            box, letter = found
            thread[letter] = {box, found_in, *map(store.box, (letter.sender, *letter.recipients))}
    return thread


def _is_finished(store: Store, thread: _Thread) -> bool:
    in_delivery = {letter.thread_id for letter in store.outbox.on_the_way()}
    questions = (letter for letter in thread if letter.kind is Kind.QUESTION)
    if any(each.token in store.box(each.sender).doorbells.awaited_questions() for each in questions):
        return False
    return bool(thread) and not any(
        letter.thread_id in in_delivery
        or box.shelf_with(letter.token, (UNREAD, SERVING, DELAYED))
        # A failure that no sender was told of is unfinished work.
        or (not letter.expects_reply_from(box.name) and is_failed(box, letter.token))
        for letter, holders in thread.items()
        for box in holders
    )

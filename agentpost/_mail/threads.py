"""Threads as one agent sees them: only the letters that it sent or received."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain

from agentpost._core.ids import token_of
from agentpost._core.letters import Envelope, State, Thread
from agentpost._mail.search_results import ThreadSummary
from agentpost._store import arrivals
from agentpost._store.letter_files import DamagedLetter
from agentpost._store.mail_folder import ANYWHERE, RECEIVED, SENT, MailFolder
from agentpost._store.store import Store
from agentpost._store.unread_mail import UnreadMail

_LONG_LOG_BYTES = 8192
"""A mailbox with a longer arrival log is not listed for its latest threads. The log's end names them."""


def thread(store: Store, boxes: Sequence[MailFolder], member: Envelope) -> Thread:
    letters = []
    for token in thread_tokens(store, member):
        copies = (box.letter(token) for box in boxes)
        with suppress(DamagedLetter):
            if letter := next(filter(None, copies), None):
                letters.append(letter)
    return Thread(sorted(letters, key=_by_date))


def thread_tokens(store: Store, member: Envelope) -> set[str]:
    return {
        token_of(member.thread_id),
        member.token,
        *(entry.token for entry in store.threads.entries(member)),
    }


def summarise(store: Store, box: MailFolder, limit: int | None) -> tuple[ThreadSummary, ...]:
    """With a limit, only the threads of the newest letters are read."""
    newest_first = [_newest_first(box, shelves, limit) for shelves in (RECEIVED, (SENT,))]
    threads: dict[str, list[Envelope]] = defaultdict(list)
    for tokens in newest_first:
        seen: set[str] = set()
        for envelope in _envelopes(box, tokens):
            if len(seen) == limit and envelope.thread_id not in seen:
                break
            seen.add(envelope.thread_id)
            threads[envelope.thread_id].append(envelope)
    if limit is not None:
        threads = {key: list(_envelopes(box, thread_tokens(store, some[0]))) for key, some in threads.items()}
    summaries = [summary_of(envelopes) for envelopes in threads.values() if envelopes]
    return tuple(sorted(summaries, key=lambda each: each.last_activity, reverse=True)[:limit])


def summary_of(envelopes: Iterable[Envelope]) -> ThreadSummary:
    letters = sorted({each.message_id: each for each in envelopes}.values(), key=_by_date)
    participants = dict.fromkeys(chain.from_iterable((each.sender, *each.recipients) for each in letters))
    unread = sum(each.state is State.UNREAD for each in letters)
    return ThreadSummary(
        letters[0].thread_id, letters[0].subject, tuple(participants), len(letters), unread, letters[-1].date
    )


def _newest_first(box: MailFolder, shelves: tuple[str, ...], limit: int | None) -> Iterable[str]:
    arrival_log = box.log_of(shelves[0])
    if limit is None or arrival_log.size() < _LONG_LOG_BYTES:
        return reversed(arrivals.survey(box, shelves).tokens)
    if SENT not in shelves:
        UnreadMail(box)  # This enters the letters that came by `cp` in the log.
    return arrival_log.newest_first()


def _envelopes(box: MailFolder, tokens: Iterable[str]) -> Iterable[Envelope]:
    return filter(None, (arrivals.envelope_if_sound(box, token, ANYWHERE) for token in tokens))


def _by_date(envelope: Envelope) -> tuple[object, ...]:
    return envelope.date, envelope.message_id

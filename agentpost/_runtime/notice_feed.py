"""The stream of notices for one kind of waiter. Nothing queues up for a waiter that never comes."""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice

from agentpost._core.letters import Envelope
from agentpost._core.times import now
from agentpost._mail.attention import Moment
from agentpost._mail.notices import Notice
from agentpost._runtime.consumer import Consumer
from agentpost._runtime.scanner import Scanner
from agentpost._store.mail_folder import UNREAD


class NoticeFeed:
    """Safe for threads. It holds at most one notice that is only partly handed over."""

    def __init__(self, consumer: Consumer) -> None:
        self._consumer = consumer
        self._lock = threading.Lock()
        self._lease_wins = consumer.lease.wins
        self._scanner = Scanner(consumer.office, consumer.name)
        self._ready: deque[Envelope] = deque()
        self._missing: dict[str, tuple[str, ...]] = {}
        self._is_in_use = False
        consumer.wake_checks.append(lambda: self._is_in_use and self._scanner.wants_a_look())

    def scan(self) -> None:
        with self._lock:
            self._current().scan()

    def take(self, limit: int | None = None, *, has_capacity: bool = False) -> Notice:
        """`has_capacity` is for a waiter that can start another turn beside the running ones."""
        busy = self._consumer.turns.running and not has_capacity
        with self._lock:
            scanner = self._current()
            envelopes = list(islice(self._still_unread(), limit))
            if limit is None or not envelopes:
                try:
                    notice = scanner.take(Moment.WORKING if busy else Moment.IDLE)
                except BaseException:
                    self._ready.extendleft(reversed(envelopes))
                    raise
                self._missing = {**self._missing, **notice.missing} if envelopes else dict(notice.missing)
                handed = {envelope.message_id for envelope in envelopes}
                fresh = [envelope for envelope in notice if envelope.message_id not in handed]
                envelopes += fresh[:limit]
                self._ready.extend(fresh[len(envelopes) :] if limit else ())
            return Notice(envelopes, self._consumer.name, self._missing)

    def put_back(self, envelopes: Sequence[Envelope], *, wake: bool = True) -> None:
        with self._lock:
            self._ready.extendleft(reversed(envelopes))
        if wake:
            self._consumer.wake()

    def is_unread(self, envelope: Envelope) -> bool:
        return self._consumer.box.has(UNREAD, envelope.token) and not envelope.has_expired(now())

    def _current(self) -> Scanner:
        self._is_in_use = True
        if self._lease_wins != self._consumer.lease.wins:
            self._lease_wins = self._consumer.lease.wins
            self._scanner = Scanner(self._consumer.office, self._consumer.name)
            self._ready.clear()
        return self._scanner

    def _still_unread(self) -> Iterator[Envelope]:
        while self._ready:
            envelope = self._ready.popleft()
            if self.is_unread(envelope):
                yield envelope

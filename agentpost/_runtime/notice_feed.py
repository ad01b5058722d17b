"""The stream of notices for one kind of waiter. Nothing queues up for a waiter that never comes."""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice

from agentpost._core.letters import Envelope
from agentpost._core.times import now
from agentpost._mail import attention
from agentpost._mail.attention import Moment
from agentpost._mail.notices import Notice
from agentpost._runtime.consumer import Consumer
from agentpost._runtime.scanner import Scanner
from agentpost._store.mail_folder import UNREAD
from agentpost._store.pauses import is_paused


class NoticeFeed:
    """Safe for threads. It holds at most one notice that is only partly handed over."""

    def __init__(self, consumer: Consumer) -> None:
        self._consumer = consumer
        self._lock = threading.Lock()
        self._lease_wins = consumer.lease.wins
        self._scanner = Scanner(consumer.office, consumer.name)
        self._ready: deque[Envelope] = deque()
        self._urgent: deque[Envelope] = deque()
        """In a pool, `immediate` letters wait here instead."""
        self._missing: dict[str, tuple[str, ...]] = {}
        self._is_in_use = False
        consumer.wake_checks.append(lambda: self._is_in_use and self._scanner.wants_a_look())

    def scan(self) -> None:
        with self._lock:
            self._current().scan()

    @property
    def has_more(self) -> bool:
        """Whether letters were found that have not been handed over yet."""
        return bool(self._urgent or self._ready)

    def take(self, limit: int | None = None, *, has_capacity: bool = False) -> Notice:
        """`has_capacity` is for a waiter that can start another turn beside the running ones."""
        moment = Moment.WORKING if self._consumer.turns.running and not has_capacity else Moment.IDLE
        with self._lock:
            scanner = self._current()
            if self.has_more and is_paused(self._consumer.office.store.root, self._consumer.name):
                return Notice((), self._consumer.name)
            # A pool looks each time, because new `immediate` mail goes ahead of its backlog.
            looks_first = limit is None or self._consumer.is_shared
            envelopes = [] if looks_first else list(islice(self._still_unread(), limit))
            if not envelopes:
                self._queue(scanner.take(moment))
                envelopes = list({each.token: each for each in islice(self._still_unread(), limit)}.values())
            return Notice(envelopes, self._consumer.name, self._missing)

    def put_back(self, envelopes: Sequence[Envelope], *, wake: bool = True) -> None:
        with self._lock:
            for envelope in reversed(envelopes):
                self._queue_for(envelope).appendleft(envelope)
        if wake:
            self._consumer.wake()

    def _queue(self, notice: Notice) -> None:
        self._missing = {**self._missing, **notice.missing} if self.has_more else dict(notice.missing)
        for envelope in notice:
            self._queue_for(envelope).append(envelope)

    def _queue_for(self, envelope: Envelope) -> deque[Envelope]:
        is_urgent = self._consumer.is_shared and attention.interrupts(envelope, self._consumer.name)
        return self._urgent if is_urgent else self._ready

    def is_unread(self, envelope: Envelope) -> bool:
        return self._consumer.box.has(UNREAD, envelope.token) and not envelope.has_expired(now())

    def _current(self) -> Scanner:
        self._is_in_use = True
        if self._lease_wins != self._consumer.lease.wins:
            self._lease_wins = self._consumer.lease.wins
            self._scanner = Scanner(self._consumer.office, self._consumer.name)
            self._ready.clear()
            self._urgent.clear()
        return self._scanner

    def _still_unread(self) -> Iterator[Envelope]:
        while self.has_more:
            envelope = (self._urgent or self._ready).popleft()
            if self.is_unread(envelope):
                yield envelope

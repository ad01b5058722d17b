"""A runtime's doorbells: one for each waiter that is asleep, kept for the next."""

import threading
from collections.abc import Callable

from agentpost._store.doorbells import Doorbell


class DoorbellSet:
    def __init__(self, arm: Callable[[], Doorbell]) -> None:
        self._arm = arm
        self._lock = threading.Lock()
        self._idle: list[Doorbell] = []
        self._lent: set[Doorbell] = set()
        self._retired: set[Doorbell] = set()

    def borrow_idle(self) -> Doorbell | None:
        """Lend a doorbell if that needs no work on the disk."""
        with self._lock:
            if not self._idle:
                return None
            self._lent.add(bell := self._idle.pop())
        return bell

    def borrow(self) -> Doorbell:
        bell = self.borrow_idle() or self._arm()
        with self._lock:
            self._lent.add(bell)
        return bell

    def give_back(self, bell: Doorbell) -> None:
        with self._lock:
            self._lent.remove(bell)
            if bell not in self._retired:
                self._idle.append(bell)
                return
            self._retired.remove(bell)
        bell.close()

    def ring(self) -> None:
        with self._lock:
            for bell in self._lent:
                bell.ring()

    def are_intact(self) -> bool:
        with self._lock:
            bells = [*self._idle, *self._lent - self._retired]
        return all(bell.is_intact() for bell in bells)

    def retire(self) -> None:
        """Close every doorbell. One that is lent is rung, and closed when it comes back."""
        with self._lock:
            idle, self._idle = self._idle, []
            self._retired.update(self._lent)
        self.ring()
        for bell in idle:
            bell.close()

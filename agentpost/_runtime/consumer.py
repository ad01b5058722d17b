"""A process's place at a mailbox: its lease or its standby, its presence, and its sleep."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from agentpost._admin.housekeeping import start_housekeeping_if_due
from agentpost._core.async_calls import in_thread, sleep_on
from agentpost._core.errors import CallbackFailed, InvalidInput, RuntimeClosed
from agentpost._core.log import log
from agentpost._core.presence import Activity
from agentpost._core.times import When, seconds_until
from agentpost._directory.office import Office
from agentpost._mail.hop_counts import ExplicitTurns
from agentpost._runtime.abandoned_jobs import recover_abandoned
from agentpost._runtime.doorbell_pool import DoorbellPool
from agentpost._runtime.faults import PASSING_FAULTS, RETRY_SECONDS, Faults
from agentpost._runtime.heartbeat_thread import heart
from agentpost._store.doorbells import Doorbell
from agentpost._store.files import reports_storage_failure
from agentpost._store.lease import Lease

Found = TypeVar("Found")

LOOKING = "looking for mail"
_BEATING = "its heartbeat"


class Consumer:
    """Safe for threads. It runs from `start` to `close`, once."""

    def __init__(self, office: Office, name: str, adapter: str) -> None:
        self.office, self.name = office, name
        self.box = office.store.box(name)
        self.term = 0
        """Counts the times that the lease was won. Each starts with a catch-up."""
        self.turns = 0
        self.explicit_turns = ExplicitTurns(self.box, adapter)
        self.serving: set[str] = set()
        self.watchers: list[Callable[[], bool]] = []
        """Asked on each heartbeat. If one says yes, the waiters are woken."""
        self.has_left = threading.Event()
        """Set once it has closed, its handlers have finished, and the lease is free."""
        self.faults = Faults(name, self._publish)
        self._lease = Lease(self.box, adapter)
        self._bells = DoorbellPool(self.box.doorbells)
        self._lock = threading.RLock()
        self._is_open = False
        self._must_recover = False
        self._failure: Exception | None = None

    @property
    def is_open(self) -> bool:
        return self._is_open

    @property
    def is_owner(self) -> bool:
        return self._lease.is_held

    def start(self) -> None:
        self._bells.give_back(self._bells.borrow())
        self._is_open = True
        heart.add(self._beat)
        self._try_to_own()

    def close(self) -> None:
        self._is_open = False
        self._bells.retire()
        self._leave_when_done()

    def stop_serving(self, token: str) -> None:
        self.serving.discard(token)
        self._leave_when_done()

    def _leave_when_done(self) -> None:
        """Once closed, keep the lease only while a handler is running, or a standby would serve it again."""
        with self._lock:
            if self._is_open or self.serving:
                return
            was_owner = self.is_owner
            self.explicit_turns.set_owner(False)
            self._lease.release()
        self.has_left.set()
        heart.remove(self._beat)
        if was_owner:
            self.box.doorbells.ring()

    def begin_turn(self) -> None:
        with self._lock:
            self.turns += 1
            self._publish()

    def end_turn(self) -> None:
        with self._lock:
            if not self.turns:
                raise InvalidInput("No turn is running. Pair each end_work() with a begin_work().")
            self.turns -= 1
            if not self.turns:
                self._publish()
                self._bells.ring()

    def wake(self) -> None:
        self._bells.ring()

    def fail(self, failure: Exception) -> None:
        """Keep a failure in the background for the owner's next call."""
        log.error("The runtime of %s failed in the background.", self.name, exc_info=failure)
        self._failure = self._failure or failure
        self._bells.ring()

    def give_up(self, cause: BaseException) -> None:
        """The thread that handled the mail has ended, so senders must not be told that the agent is live."""
        exited = CallbackFailed(f"The handler of {self.name} raised {cause!r}, so its runtime has closed.")
        self.fail(cause if isinstance(cause, Exception) else exited)
        self.close()

    def raise_failure(self) -> None:
        failure, self._failure = self._failure, None
        if failure:
            raise failure

    def wait_for(
        self, find: Callable[[], Found | None], timeout: When | None, *, is_owners_call: bool = True
    ) -> Found:
        """Call `find` each time that something happens, until its result is true."""
        deadline = _Deadline(timeout)
        while True:
            bell = self._borrow()
            try:
                if found := self._attempt(bell, find, is_owners_call):
                    return found
                bell.sleep(deadline.remaining())
            finally:
                self._give_back(bell)

    async def wait_for_async(
        self, find: Callable[[], Found | None], undo: Callable[[Found], object], timeout: When | None
    ) -> Found:
        deadline = _Deadline(timeout)
        while True:
            bell = self._bells.borrow_idle() or await in_thread(self._borrow, self._give_back)
            try:
                if found := await in_thread(partial(self._attempt, bell, find), lambda it: it and undo(it)):
                    return found
                await sleep_on(bell.descriptor, deadline.remaining())
            finally:
                self._give_back(bell)

    async def keep_waiting_for(
        self, find: Callable[[], Found | None], undo: Callable[[Found], object]
    ) -> Found:
        """`wait_for_async` for a loop that runs as long as the runtime does. It outlives passing faults."""
        import anyio

        while True:
            try:
                return await self.wait_for_async(find, undo, None)
            except PASSING_FAULTS as fault:
                self.faults.note(LOOKING, fault)
            await anyio.sleep(RETRY_SECONDS)

    @reports_storage_failure
    def _borrow(self) -> Doorbell:
        self.require_open()
        return self._bells.borrow()

    def _give_back(self, bell: Doorbell) -> None:
        self._bells.give_back(bell)
        if not self._is_open:  # It may have been armed while `close` was at work.
            self._bells.retire()

    @reports_storage_failure
    def _attempt(
        self, bell: Doorbell, find: Callable[[], Found | None], is_owners_call: bool = True
    ) -> Found | None:
        bell.clear()
        self.require_open()
        if is_owners_call:
            self.raise_failure()
        found = find() if self._try_to_own() else None
        self.faults.clear(LOOKING)
        return found

    def require_open(self) -> None:
        if not self._is_open:
            raise RuntimeClosed(f"The runtime of {self.name} is not running. Use `with`, or call start().")

    def _try_to_own(self) -> bool:
        with self._lock:
            if self._is_open and not self.is_owner and self._lease.try_acquire(self._activity()):
                log.debug("%s holds its mailbox's lease.", self.name)
                self.term += 1
                self.explicit_turns.set_owner(True)
                self._bells.ring()
                self._must_recover = True
            if self._must_recover and self.is_owner:
                recover_abandoned(self.office, self.name, self.serving)
                self._must_recover = False
            return self.is_owner

    def _beat(self) -> None:
        try:
            self._check_surroundings()
        except PASSING_FAULTS as fault:
            self.faults.note(_BEATING, fault)
        except Exception as failure:
            self.fail(failure)
        else:
            self.faults.clear(_BEATING)

    @reports_storage_failure
    def _check_surroundings(self) -> None:
        with self._lock:
            if self.is_owner and not self._lease.is_intact():
                log.warning("The lease of %s was deleted. Contending for it again.", self.name)
                self.explicit_turns.set_owner(False)
                self._lease.release()
                self.office.require(self.name)
            self._lease.beat(self._activity(), self.faults.oldest)
        if not self._bells.are_intact():
            self._bells.retire()
        self.office.store.outbox.recover_once_a_beat()
        start_housekeeping_if_due(self.office.store)
        if self._try_to_own():
            answers = [watcher() for watcher in self.watchers]  # All are asked: each notes what it saw.
            if any(answers):
                self._bells.ring()

    def _activity(self) -> Activity:
        return Activity.WORKING if self.turns else Activity.IDLE

    def _publish(self) -> None:
        with self._lock, suppress(OSError):  # The next heartbeat tries again, and reports a lasting failure.
            self._lease.beat(self._activity(), self.faults.oldest)


class _Deadline:
    def __init__(self, timeout: When | None) -> None:
        self._timeout = None if timeout is None else seconds_until(timeout)
        self._started = time.monotonic()

    def remaining(self) -> float | None:
        if self._timeout is None:
            return None
        left = self._started + self._timeout - time.monotonic()
        if left <= 0:
            raise TimeoutError(f"No mail came within {self._timeout:g} seconds.")
        return left

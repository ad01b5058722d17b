"""Sleep on a doorbell between looks for mail, on a thread or on an event loop."""

import math
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from agentpost._core.async_calls import in_thread
from agentpost._core.times import When, seconds_until, timestamp
from agentpost._runtime.background_failure import BackgroundFailure
from agentpost._runtime.doorbell_set import DoorbellSet
from agentpost._runtime.faults import LOOKING, PASSING_FAULTS, RETRY_SECONDS, Faults
from agentpost._runtime.lease_keeper import LeaseKeeper
from agentpost._runtime.runtime_errors import no_mail_within, not_running
from agentpost._store.delays import next_due
from agentpost._store.doorbells import Doorbell
from agentpost._store.files import reports_storage_failure
from agentpost._store.mail_folder import MailFolder
from agentpost._store.system.clock import LONGEST_SLEEP_SECONDS, uptime

Found = TypeVar("Found")

_JUST_NOW_SECONDS = 0.02


class Sleeper:
    """Any number of waiters may share one. A standby's waiters sleep until it has the lease."""

    def __init__(
        self, box: MailFolder, lease: LeaseKeeper, faults: Faults, failure: BackgroundFailure
    ) -> None:
        self._box, self._lease, self._faults, self._failure = box, lease, faults, failure
        self.doorbells = DoorbellSet(self._arm)

    def wait_for(
        self, find: Callable[[], Found | None], timeout: When | None, *, is_background: bool = False
    ) -> Found:
        """Call `find` after each ring, until its result is true.

        A wait in the background leaves a kept failure for the application's own next call.
        """
        deadline = _Deadline(timeout)
        while True:
            doorbell = self._borrow()
            try:
                if found := self._look(doorbell, find, is_background):
                    return found
                doorbell.sleep(self._time_to_sleep(deadline))
            finally:
                self._give_back(doorbell)

    async def wait_for_async(
        self, find: Callable[[], Found | None], undo: Callable[[Found], object], timeout: When | None
    ) -> Found:
        """`undo` gets a result that a cancellation would lose."""
        deadline = _Deadline(timeout)
        while True:
            doorbell = self.doorbells.borrow_idle() or await in_thread(self._borrow, self._give_back)
            try:
                if found := await in_thread(partial(self._look, doorbell, find), lambda it: it and undo(it)):
                    return found
                await doorbell.sleep_async(self._time_to_sleep(deadline))
            finally:
                self._give_back(doorbell)

    async def keep_waiting_for(
        self, find: Callable[[], Found | None], undo: Callable[[Found], object]
    ) -> Found:
        """`wait_for_async` for a loop that runs as long as the runtime does. It outlives passing faults."""
        import anyio

        while True:
            try:
                return await self.wait_for_async(find, undo, None)
            except PASSING_FAULTS as fault:
                self._faults.note(LOOKING, fault)
            await anyio.sleep(RETRY_SECONDS)

    def require_open(self) -> None:
        if not self._lease.is_wanted:
            self._failure.raise_if_outdated()
            self._lease.require_same_agent()
            raise not_running(self._box.name)

    def _arm(self) -> Doorbell:
        return self._box.doorbells.arm()

    def _time_to_sleep(self, deadline: "_Deadline") -> float | None:
        """Wake when a delayed letter is due. The heartbeat sees to one that is overdue."""
        left, until_due = deadline.next_look(), next_due(self._box) - timestamp()
        if self._lease.is_held and -_JUST_NOW_SECONDS < until_due < (left or math.inf):
            return max(until_due, 0.001)
        return left

    @reports_storage_failure
    def _borrow(self) -> Doorbell:
        self.require_open()
        return self.doorbells.borrow()

    def _give_back(self, doorbell: Doorbell) -> None:
        self.doorbells.give_back(doorbell)
        if not self._lease.is_wanted:  # It may have been armed while `close` was at work.
            self.doorbells.retire()

    @reports_storage_failure
    def _look(
        self, doorbell: Doorbell, find: Callable[[], Found | None], is_background: bool = False
    ) -> Found | None:
        doorbell.clear()
        self.require_open()
        if not is_background:
            self._failure.raise_if_any()
        found = find() if self._lease.try_to_hold() else None
        self._faults.clear(LOOKING)
        return found


class _Deadline:
    def __init__(self, timeout: When | None) -> None:
        self._timeout = None if timeout is None else seconds_until(timeout)
        self._started = uptime()

    def next_look(self) -> float | None:
        if self._timeout is None:
            return None
        left = self._started + self._timeout - uptime()
        if left <= 0:
            raise no_mail_within(self._timeout)
        return min(left, LONGEST_SLEEP_SECONDS)

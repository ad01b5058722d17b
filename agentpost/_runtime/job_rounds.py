"""Quick jobs in a backlog share their syncs: their results wait a few milliseconds, and go out together.

No letter is claimed before its handler can begin, so a round hoards nothing.
"""

import threading
import time
from contextlib import suppress

from agentpost._core.letters import Letter
from agentpost._runtime.faults import RETRY_SECONDS
from agentpost._runtime.job_finishing import Composed, JobFinisher, Outcome
from agentpost._runtime.job_taking import JobTaker
from agentpost._runtime.jobs import RunningJob
from agentpost._store.outbox import LETTERS_A_ROUND

# A slower handler gains little from a round, so its result goes out before the next job begins.
_QUICK_SECONDS = 0.002
_LONGEST_WAIT_SECONDS = 0.01


class Round:
    """Jobs that run one after another in one slot. Most rounds have a single job. It is safe for threads."""

    def __init__(self, taker: JobTaker, finisher: JobFinisher, job: RunningJob) -> None:
        self._taker, self._finisher = taker, finisher
        self.job = job
        """The latest job."""
        self.has_gathered_job = False
        """Whether the round has that job's result. If not, the caller must finish it."""
        self._due: float | None = None
        self._results: dict[RunningJob, Letter | None] = {}
        self._lock = threading.Lock()
        self._is_closed = False
        self._is_taken_over = threading.Event()

    def go_on(self, outcome: Outcome, began: float) -> Outcome:
        """Keep the job's result, and take the next `job` if it was quick. This waits for no lock or sync.

        Return the outcome with which to finish a job that was not kept.
        """
        is_quick = time.monotonic() - began < _QUICK_SECONDS
        is_worth_it = self._due is not None or (is_quick and self._taker.has_backlog)
        if is_worth_it and self._lock.acquire(blocking=False):
            try:
                if not (self._is_closed or self.has_gathered_job):
                    outcome = self._finisher.compose_ahead(self.job, outcome)
                    if isinstance(outcome, Composed):
                        self._gather(outcome.reply, is_quick)
            finally:
                self._lock.release()
        return outcome

    def close_if_empty(self) -> bool:
        """False means that the caller must `send`. Once closed, a round takes no more jobs."""
        if not self._lock.acquire(blocking=False):
            return False
        try:
            self._is_closed |= self._due is None
            return self._due is None
        finally:
            self._lock.release()

    def send(self) -> None:
        """Safe to repeat after a fault. The caller repeats it, or calls `give_back`."""
        self._is_taken_over.set()
        self._send()

    def give_back(self) -> None:
        with self._lock:
            try:
                for job, reply in self._results.items():
                    self._finisher.give_back(job, reply.date if reply else None)
            finally:
                self._let_go()

    def _gather(self, reply: Letter | None, is_quick: bool) -> None:
        if self._due is None:
            self._due = time.monotonic() + _LONGEST_WAIT_SECONDS
            threading.Thread(target=self._send_when_due, name="agentpost-results", daemon=True).start()
        self._results[self.job] = reply
        self.has_gathered_job = True
        has_room = len(self._results) < LETTERS_A_ROUND and time.monotonic() + _QUICK_SECONDS < self._due
        if is_quick and has_room and (job := self._taker.take_unsynced()):  # `send` syncs this claim.
            self.job, self.has_gathered_job = job, False

    def _send_when_due(self) -> None:
        """The next handler may be slow, and may even block the event loop. So this has its own thread."""
        seconds = _LONGEST_WAIT_SECONDS
        while not self._is_taken_over.wait(seconds):
            with suppress(Exception):  # The server meets a lasting failure in its own `send`, and reports it.
                self._send()
                break
            seconds = RETRY_SECONDS

    def _send(self) -> None:
        with self._lock:
            is_repeat, self._is_closed = self._is_closed, True
            if self._results:
                self._finisher.finish_together(self._results, is_repeat=is_repeat)
                self._let_go()

    def _let_go(self) -> None:
        while self._results:
            self._taker.let_go(self._results.popitem()[0])

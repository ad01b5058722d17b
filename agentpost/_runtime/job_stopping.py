"""Stop the handlers whose letter was retracted or has expired, or whose runtime will wait no longer."""

import time

import anyio
from anyio.abc import TaskGroup

from agentpost._core.times import now
from agentpost._runtime.consumer import Consumer
from agentpost._runtime.job_rounds import Round
from agentpost._runtime.jobs import RunningJob, StopReason

# A member with no room is not rung, so running jobs are checked on a timer. An idle server has no timer.
_CHECK_SECONDS = 0.1


class JobStopper:
    """It lives on the server's event loop."""

    def __init__(self, consumer: Consumer, tasks: TaskGroup) -> None:
        self._consumer, self._tasks = consumer, tasks
        self._scopes: dict[Round, anyio.CancelScope] = {}
        self._is_checking = False
        self.on_threads: set[Round] = set()
        """The rounds whose sync handler is running. Only a timeout leaves such a thread behind."""

    def watch(self, jobs: Round, scope: anyio.CancelScope) -> None:
        self._scopes[jobs] = scope
        if not self._is_checking:
            self._is_checking = True
            self._tasks.start_soon(self._check_while_any_runs)

    def forget(self, jobs: Round) -> None:
        del self._scopes[jobs]
        self.on_threads.discard(jobs)

    async def _check_while_any_runs(self) -> None:
        while self._scopes:
            await anyio.sleep(_CHECK_SECONDS)
            reasons = await anyio.to_thread.run_sync(self._reasons, [each.job for each in self._scopes])
            is_shutting_down = time.monotonic() >= self._consumer.handlers_end_by
            for jobs, scope in self._scopes.items():
                job = jobs.job
                job._stop_reason = job._stop_reason or reasons.get(job)
                if is_shutting_down:
                    job._stop_reason = job._stop_reason or StopReason.SHUT_DOWN
                if is_shutting_down or (job.cancelled and jobs not in self.on_threads):
                    scope.cancel()
        self._is_checking = False

    def _reasons(self, jobs: list[RunningJob]) -> dict[RunningJob, StopReason]:
        box, moment = self._consumer.box, now()
        expired = {job: StopReason.EXPIRED for job in jobs if job.letter.has_expired(moment)}
        return expired | {job: StopReason.RETRACTED for job in jobs if box.is_withdrawn(job.letter.token)}

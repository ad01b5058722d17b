"""The loop of `serve`: take a letter, run the handler on it inside a turn, and finish it. At least once."""

import asyncio
import inspect
import itertools
import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from contextvars import copy_context
from datetime import datetime
from functools import partial
from typing import NamedTuple

import anyio

from agentpost._core.async_calls import despite_cancellation
from agentpost._core.checks import check_count, check_flag
from agentpost._core.errors import InvalidInput, RuntimeClosed
from agentpost._core.log import log
from agentpost._core.telemetry import handling, is_tracing
from agentpost._core.times import When, describe_seconds, now, seconds_until
from agentpost._mail.hop_counts import enter_handler
from agentpost._mail.job_results import Handler
from agentpost._mail.replying import being_served
from agentpost._mail.sending import Sender
from agentpost._runtime.consumer import Consumer
from agentpost._runtime.faults import PASSING_FAULTS, RETRY_SECONDS
from agentpost._runtime.job_finishing import JobFinisher, Outcome
from agentpost._runtime.job_rounds import Round
from agentpost._runtime.job_stopping import JobStopper
from agentpost._runtime.job_taking import JobTaker
from agentpost._runtime.jobs import Retry, RunningJob, StopReason, running_job
from agentpost._runtime.notice_feed import NoticeFeed


class ServeOptions(NamedTuple):
    """The checked arguments of `AgentRuntime.serve`."""

    handler: Handler
    concurrency: int
    retries: int
    timeout: float | None
    responses: bool


def checked_options(
    handler: Handler, concurrency: int, retries: int, timeout: When | None, responses: bool
) -> ServeOptions:
    if not callable(handler):
        raise InvalidInput(f"The handler must be a function that takes a letter, not {handler!r:.80}.")
    seconds = None if timeout is None else seconds_until(timeout)
    if seconds == 0:
        raise InvalidInput("A timeout of zero leaves a handler no time. Give more, or None for no limit.")
    return ServeOptions(
        handler,
        check_count(concurrency, "concurrency", 1),
        check_count(retries, "number of retries"),
        seconds,
        check_flag(responses, "option responses"),
    )


class Server:
    """Taking a letter, a sync handler and finishing each cost a hop to a thread, which a round shares."""

    def __init__(self, consumer: Consumer, feed: NoticeFeed, sender: Sender, options: ServeOptions) -> None:
        self._consumer, self._options = consumer, options
        self._is_async = inspect.iscoroutinefunction(options.handler)
        self._taker = JobTaker(consumer, feed, options.responses)
        self._finisher = JobFinisher(consumer.office, sender, options.retries)

    async def run(self) -> None:
        """Return when the runtime has closed and the running handlers have finished."""
        self._context = copy_context()
        self._slots = anyio.Semaphore(self._options.concurrency)
        # Handlers that block must not use up the threads of the disk work, so they have their own limiter.
        self._handler_threads = anyio.CapacityLimiter(math.inf)
        try:
            async with anyio.create_task_group() as background:
                self._stopper = JobStopper(self._consumer, background)
                async with anyio.create_task_group() as self._tasks:
                    while job := await self._take():
                        self._start(Round(self._taker, self._finisher, job))
                background.cancel_scope.cancel()
        except ExceptionGroup as failures:
            first: Exception = failures
            while isinstance(first, ExceptionGroup):
                first = first.exceptions[0]
            raise first from first.__cause__
        finally:
            self._taker.close()

    async def _take(self) -> RunningJob | None:
        """Claim nothing until there is room for it, so that the rest of the mail stays free for others."""
        await self._slots.acquire()
        try:
            return await self._consumer.job_sleeper.keep_waiting_for(self._taker.take, self._give_back)
        except RuntimeClosed:
            return None

    def _start(self, jobs: Round) -> None:
        """Each task starts from the server's context, so that no handler sees another's variables."""
        self._context.copy().run(self._tasks.start_soon, self._work_on, jobs)

    def _enter(self, job: RunningJob) -> AbstractContextManager[object]:
        """Make this the job of the current task or thread, and return the span for its handler."""
        enter_handler(self._consumer.box, [job.letter])
        being_served.set(job.letter.message_id)
        running_job.set(job)
        job._send_note = self._finisher.send_progress
        return handling(self._consumer.name, job.letter)

    async def _work_on(self, jobs: Round) -> None:
        """Run a round's latest job. Then go on with the next, or end the round."""
        began = time.monotonic()
        try:
            try:
                outcome, job = await self._run_handler(jobs), jobs.job
                outcome = jobs.go_on(outcome, began)
            except BaseException:
                await self._send_results(jobs)
                raise
            if jobs.job is not job:
                self._start(jobs)
                return
            await self._send_results(jobs)
        except BaseException:
            if not jobs.has_gathered_job:
                jobs.job._stop_reason = StopReason.SHUT_DOWN
                await despite_cancellation(partial(self._give_back, jobs.job))
            raise
        if not jobs.has_gathered_job:
            await self._finish(jobs.job, outcome)
        self._slots.release()

    async def _run_handler(self, jobs: Round) -> Outcome:
        timeout = math.inf if self._options.timeout is None else self._options.timeout
        try:
            with anyio.move_on_after(timeout) as entered, self._enter(jobs.job):
                self._stopper.watch(jobs, entered)
                return await self._call_handler(jobs)
            if jobs.job.cancelled:
                return None
            jobs.job._stop_reason = StopReason.TIMED_OUT
            raise TimeoutError(f"The handler took longer than {describe_seconds(timeout)}.")
        except BaseException as error:
            if not is_handlers_failure(error):
                raise
            if not isinstance(error, Retry) or jobs.job.attempt > self._options.retries:
                log.exception("The handler of %s raised on %s.", self._consumer.name, jobs.job.letter.token)
            return error
        finally:
            self._stopper.forget(jobs)

    async def _call_handler(self, jobs: Round) -> Outcome:
        if self._is_async:
            result = self._options.handler(jobs.job.letter)
        else:
            self._stopper.on_threads.add(jobs)
            first, threads = jobs.job, self._handler_threads
            try:
                # The result is wrapped, because Trio refuses a coroutine that comes from a thread.
                (result,) = await anyio.to_thread.run_sync(
                    lambda: (self._call_on_thread(jobs),), abandon_on_cancel=True, limiter=threads
                )
            finally:
                if jobs.job is not first and not jobs.has_gathered_job:  # This task has to finish it.
                    self._enter(jobs.job)
            self._stopper.on_threads.discard(jobs)
        return await result if inspect.isawaitable(result) else result

    def _call_on_thread(self, jobs: Round) -> Outcome:
        """Stay here for the round's later jobs, unless each needs a timeout or a span from its own task."""
        if self._options.timeout is not None or is_tracing():
            return self._options.handler(jobs.job.letter)

        def call() -> Outcome:
            began = time.monotonic()
            result = self._options.handler(jobs.job.letter)
            return result if inspect.isawaitable(result) else jobs.go_on(result, began)

        def enter_and_call() -> Outcome:
            with self._enter(jobs.job):
                return call()

        job = jobs.job
        outcome = copy_context().run(call)
        while jobs.job is not job:
            job = jobs.job
            outcome = copy_context().run(enter_and_call)
        return outcome

    async def _send_results(self, jobs: Round) -> None:
        if not jobs.close_if_empty():
            await self._outlive_faults(f"finishing {jobs.job.letter.token}", jobs.send, jobs.give_back)

    async def _finish(self, job: RunningJob, outcome: Outcome, tried_since: datetime | None = None) -> None:
        """With `tried_since`, an earlier try may have sent the reply."""
        if job._stop_reason is StopReason.SHUT_DOWN:
            await despite_cancellation(partial(self._give_back, job, tried_since))
            return
        since, tries = tried_since or now(), itertools.count()

        def finish() -> None:
            self._finisher.finish(job, outcome, since if next(tries) else tried_since)

        await self._outlive_faults(
            f"finishing {job.letter.token}", finish, lambda: self._give_back(job, since)
        )
        self._taker.let_go(job)

    async def _outlive_faults(
        self, activity: str, finish: Callable[[], object], give_back: Callable[[], object]
    ) -> None:
        """Keep outcomes through a passing fault, because running a handler again may cost much."""
        try:
            while True:
                try:
                    return await despite_cancellation(finish)
                except PASSING_FAULTS as fault:
                    if not self._consumer.is_open:
                        raise
                    self._consumer.faults.note(activity, fault)
                await anyio.sleep(RETRY_SECONDS)
        except BaseException:
            await despite_cancellation(give_back)
            raise
        finally:
            self._consumer.faults.clear(activity)

    def _give_back(self, job: RunningJob, finishing_since: datetime | None = None) -> None:
        try:
            self._finisher.give_back(job, finishing_since)
        finally:
            self._taker.let_go(job)


def is_handlers_failure(error: BaseException) -> bool:
    """Under asyncio, awaiting a task that another has cancelled raises as if this one had been."""
    if isinstance(error, asyncio.CancelledError):
        task = asyncio.current_task()
        return task is not None and not task.cancelling()
    return isinstance(error, Exception)

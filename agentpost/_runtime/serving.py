"""The loop of `serve`: take a letter, run the handler on it inside a turn, and finish it. At least once."""

import asyncio
import inspect
import math
from datetime import datetime
from functools import partial
from typing import NamedTuple

import anyio

from agentpost._core.async_calls import despite_cancellation
from agentpost._core.checks import check_count, check_flag
from agentpost._core.errors import InvalidInput, RuntimeClosed
from agentpost._core.log import log
from agentpost._core.telemetry import handling
from agentpost._core.times import When, now, seconds_until
from agentpost._mail.hop_counts import enter_handler
from agentpost._mail.job_results import Handler
from agentpost._mail.replying import being_served
from agentpost._mail.sending import Sender
from agentpost._runtime.consumer import Consumer
from agentpost._runtime.faults import PASSING_FAULTS, RETRY_SECONDS
from agentpost._runtime.job_finishing import JobFinisher, Outcome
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
    """A letter costs one hop to a thread to take it and one to finish it, and one more for a sync handler."""

    def __init__(self, consumer: Consumer, feed: NoticeFeed, sender: Sender, options: ServeOptions) -> None:
        self._consumer, self._options = consumer, options
        self._taker = JobTaker(consumer, feed, options.responses)
        self._finisher = JobFinisher(consumer.office, sender, options.retries)

    async def run(self) -> None:
        """Return when the runtime has closed and the running handlers have finished."""
        self._slots = anyio.Semaphore(self._options.concurrency)
        # Handlers that block must not use up the threads of the disk work, so they have their own limiter.
        self._handler_threads = anyio.CapacityLimiter(math.inf)
        try:
            async with anyio.create_task_group() as background:
                self._stopper = JobStopper(self._consumer, background)
                async with anyio.create_task_group() as jobs:
                    while job := await self._take():
                        jobs.start_soon(self._work_on, job)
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

    async def _work_on(self, job: RunningJob) -> None:
        enter_handler(self._consumer.box, [job.letter])
        being_served.set(job.letter.message_id)
        running_job.set(job)
        job._send_note = self._finisher.send_progress
        try:
            outcome = await self._run_handler(job)
        except BaseException:
            job._stop_reason = StopReason.SHUT_DOWN
            await despite_cancellation(partial(self._give_back, job))
            raise
        if job._stop_reason is StopReason.SHUT_DOWN:
            await despite_cancellation(partial(self._give_back, job))
        else:
            await self._finish(job, outcome)
        self._slots.release()

    async def _run_handler(self, job: RunningJob) -> Outcome:
        timeout, scope = self._options.timeout, anyio.move_on_after(self._options.timeout)
        try:
            with scope as entered, handling(self._consumer.name, job.letter):
                self._stopper.watch(job, entered)
                return await self._call_handler(job)
            if job.cancelled:
                return None
            job._stop_reason = StopReason.TIMED_OUT
            raise TimeoutError(f"The handler took longer than {timeout:g} seconds.")
        except BaseException as error:
            if not _is_handlers_failure(error):
                raise
            if not isinstance(error, Retry) or job.attempt > self._options.retries:
                log.exception("The handler of %s raised on %s.", self._consumer.name, job.letter.token)
            return error
        finally:
            self._stopper.forget(job)

    async def _call_handler(self, job: RunningJob) -> Outcome:
        call = partial(self._options.handler, job.letter)
        if inspect.iscoroutinefunction(self._options.handler):
            result = call()
        else:
            self._stopper.on_threads.add(job)
            threads = self._handler_threads
            result = await anyio.to_thread.run_sync(call, abandon_on_cancel=True, limiter=threads)
            self._stopper.on_threads.discard(job)
        return await result if inspect.isawaitable(result) else result

    async def _finish(self, job: RunningJob, outcome: Outcome) -> None:
        """Keep the outcome through a passing fault, because running the handler again may cost much."""
        activity, since, faulted_since = f"finishing {job.letter.token}", now(), None
        try:
            while True:
                try:
                    await despite_cancellation(partial(self._finisher.finish, job, outcome, faulted_since))
                    break
                except PASSING_FAULTS as fault:
                    if not self._consumer.is_open:
                        raise
                    self._consumer.faults.note(activity, fault)
                faulted_since = since
                await anyio.sleep(RETRY_SECONDS)
        except BaseException:
            await despite_cancellation(partial(self._give_back, job, since))
            raise
        finally:
            self._consumer.faults.clear(activity)
        self._taker.let_go(job)

    def _give_back(self, job: RunningJob, finishing_since: datetime | None = None) -> None:
        try:
            self._finisher.give_back(job, finishing_since)
        finally:
            self._taker.let_go(job)


def _is_handlers_failure(error: BaseException) -> bool:
    """Under asyncio, awaiting a task that another has cancelled raises as if this one had been."""
    if isinstance(error, asyncio.CancelledError):
        task = asyncio.current_task()
        return task is not None and not task.cancelling()
    return isinstance(error, Exception)

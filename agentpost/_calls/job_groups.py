"""The loop of `serve` for handlers that run on a client. Their jobs go out and come back in groups.

No such handler is quick enough for a `Round`, but many run at once. So the letters for all free slots are
claimed with one sync, and the results that are ready together share theirs. Nothing waits for a group to
fill, and no letter is claimed before its handler can begin.
"""

from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from contextvars import Context, copy_context
from datetime import datetime
from functools import partial

import anyio

from agentpost._core.async_calls import despite_cancellation
from agentpost._core.errors import RuntimeClosed
from agentpost._core.letters import Letter
from agentpost._core.times import now
from agentpost._mail.job_results import Reply
from agentpost._mail.sending import Sender
from agentpost._runtime.abandoned_jobs import recover_letter
from agentpost._runtime.consumer import Consumer
from agentpost._runtime.job_finishing import Composed, Outcome
from agentpost._runtime.job_rounds import Round
from agentpost._runtime.jobs import RunningJob
from agentpost._runtime.notice_feed import NoticeFeed
from agentpost._runtime.serving import ServeOptions, Server
from agentpost._store.files import reports_storage_failure
from agentpost._store.mail_folder import SERVING
from agentpost._store.outbox import LETTERS_A_ROUND


class _Results:
    """The outcomes that go out together. Each has its job's context, from which a reply counts its hops."""

    def __init__(self) -> None:
        self.began = now()
        self.unsent: dict[RunningJob, tuple[Outcome, Context]] = {}
        self.was_tried = anyio.Event()


class GroupServer(Server):
    """`has_client_died` is asked when jobs are cut off, and may take a while to tell."""

    def __init__(
        self,
        consumer: Consumer,
        feed: NoticeFeed,
        sender: Sender,
        options: ServeOptions,
        has_client_died: Callable[[], Awaitable[bool]],
        *,
        is_sync: bool,
    ) -> None:
        super().__init__(consumer, feed, sender, options)
        self._has_client_died, self._is_clients_sync = has_client_died, is_sync
        self._in_hand_at_death: set[RunningJob] = set()
        self._next_results: _Results | None = None
        self._sending = anyio.Lock()

    async def _take(self) -> RunningJob | None:
        await self._slots.acquire()
        try:
            *earlier, last = await self._consumer.job_sleeper.keep_waiting_for(
                self._take_for_free_slots, self._give_all_back
            )
        except RuntimeClosed:
            return None
        for job in earlier:
            self._slots.acquire_nowait()
            self._start(Round(self._taker, self._finisher, job))
        return last

    @reports_storage_failure
    def _take_for_free_slots(self) -> list[RunningJob] | None:
        """Only `_take` acquires slots, so those that are free here stay free."""
        if not (first := self._taker.take()):
            return None
        jobs = [first]
        try:
            while len(jobs) <= min(self._slots.value, LETTERS_A_ROUND) and (
                job := self._taker.take_unsynced()
            ):
                jobs.append(job)
            if jobs[1:]:
                self._consumer.box.sync(SERVING)
        except BaseException:
            self._give_all_back(jobs)
            raise
        return jobs

    async def _run_handler(self, jobs: Round) -> Outcome:
        try:
            return await super()._run_handler(jobs)
        except anyio.get_cancelled_exc_class():
            with anyio.CancelScope(shield=True):
                if await self._has_client_died():
                    self._in_hand_at_death.add(jobs.job)
            raise

    async def _call_handler(self, jobs: Round) -> Outcome:
        if self._is_clients_sync:
            self._stopper.on_threads.add(jobs)
        return await super()._call_handler(jobs)

    async def _finish(self, job: RunningJob, outcome: Outcome, tried_since: datetime | None = None) -> None:
        """A failure goes out alone. So does a reply with files, whose copying would hold the others up."""
        has_files = isinstance(outcome, Reply) and outcome.attachments
        is_only_job = len(self._consumer.lease.serving) == 1
        if not (is_only_job or job.cancelled or has_files or isinstance(outcome, BaseException)):
            with anyio.CancelScope(shield=True):
                results = await self._send_with_others(job, outcome)
            if job not in results.unsent:
                return
            outcome, tried_since = results.unsent[job][0], results.began
        await super()._finish(job, outcome, tried_since)

    async def _send_with_others(self, job: RunningJob, outcome: Outcome) -> _Results:
        """The first of a group sends it, as soon as the group before it is out."""
        results = self._next_results
        if not results or len(results.unsent) >= LETTERS_A_ROUND:
            results = self._next_results = _Results()
        results.unsent[job] = outcome, copy_context()
        if len(results.unsent) == 1:
            try:
                async with self._sending:
                    if self._next_results is results:
                        self._next_results = None
                    await despite_cancellation(partial(self._send, results))
            finally:
                results.was_tried.set()
        await results.was_tried.wait()
        return results

    def _send(self, results: _Results) -> None:
        replies: dict[RunningJob, Letter | None] = {}
        try:
            for job, (outcome, context) in list(results.unsent.items()):
                if isinstance(made := context.run(self._finisher.compose_ahead, job, outcome), Composed):
                    replies[job] = made.reply
                else:  # A refusal is kept, so that it is not audited twice.
                    results.unsent[job] = made, context
            self._finisher.finish_together(replies, is_repeat=False)
        except Exception:  # Each job is then finished alone, which outlives the failure or reports it.
            return
        for job in replies:
            del results.unsent[job]
            self._taker.let_go(job)

    def _give_all_back(self, jobs: list[RunningJob]) -> None:
        with ExitStack() as each:
            for job in jobs:
                each.callback(self._give_back, job)

    def _give_back(self, job: RunningJob, finishing_since: datetime | None = None) -> None:
        if job not in self._in_hand_at_death:
            return super()._give_back(job, finishing_since)
        box = self._consumer.box
        try:
            if box.has(SERVING, job.letter.token):
                recover_letter(self._consumer.office, box, job.letter)
        finally:
            self._taker.let_go(job)

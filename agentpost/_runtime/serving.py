"""`serve`: claim a letter, run the handler inside a turn, and reply with what it returns. At least once."""

import asyncio
import inspect
from datetime import datetime
from functools import partial

import anyio

from agentpost._core.async_calls import despite_cancellation
from agentpost._core.errors import InvalidInput, RuntimeClosed, SecretDetected, TooLarge, UnknownRecipient
from agentpost._core.letters import Envelope, Kind, Letter
from agentpost._core.log import log
from agentpost._core.times import now
from agentpost._mail.answer_owners import is_kept_from_handler
from agentpost._mail.failure_marks import clear_failed, mark_failed
from agentpost._mail.hop_counts import enter_handler
from agentpost._mail.job_results import Handler, has_sent_result, result_draft
from agentpost._mail.lookup import try_claim
from agentpost._mail.replying import being_served, reply_draft
from agentpost._mail.retracting import is_retraction
from agentpost._mail.sending import Sender
from agentpost._runtime.consumer import Consumer
from agentpost._runtime.faults import PASSING_FAULTS, RETRY_SECONDS
from agentpost._runtime.notice_feed import NoticeFeed
from agentpost._store import arrivals
from agentpost._store.files import reports_storage_failure
from agentpost._store.history import Event
from agentpost._store.letter_files import DamagedLetter
from agentpost._store.mail_folder import READ, SERVING, UNREAD
from agentpost._store.server_mark import ServerMark
from agentpost._store.toml_files import MalformedFile

Outcome = object
"""What a handler returned, or the exception that it raised."""

_REFUSED_TEXT = (InvalidInput, TooLarge, SecretDetected)


class Server:
    def __init__(
        self,
        consumer: Consumer,
        feed: NoticeFeed,
        sender: Sender,
        handler: Handler,
        takes_responses: bool,
    ) -> None:
        self._consumer, self._feed, self._sender, self._handler = consumer, feed, sender, handler
        self._box, self._takes_responses = consumer.box, takes_responses
        self._abandoned: set[str] = set()
        self._lease_wins = 0
        self._mark = ServerMark(self._box.adapter_folder, of_responses=takes_responses)
        if consumer.lease.is_held:  # At once, so that a wait which begins next sees it.
            self._mark.hold()
        self._limiter = anyio.CapacityLimiter(float("inf"))

    async def run(self, concurrency: int) -> None:
        """Return when the runtime has closed and the running handlers have finished."""
        slots = anyio.Semaphore(concurrency)
        try:
            async with anyio.create_task_group() as tasks:
                while True:
                    await slots.acquire()
                    try:
                        letter = await self._consumer.sleeper.keep_waiting_for(self._begin, self._give_back)
                    except RuntimeClosed:
                        break
                    tasks.start_soon(self._work_on, letter, slots)
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from failures.exceptions[0].__cause__
        finally:
            self._mark.release()

    def _is_left_for_a_wait(self, envelope: Envelope) -> bool:
        store, name = self._consumer.office.store, self._box.name
        return envelope.ends_exchange and (
            not self._takes_responses or is_kept_from_handler(store, name, envelope)
        )

    async def _work_on(self, letter: Letter, slots: anyio.Semaphore) -> None:
        enter_handler(self._box, [letter])
        being_served.set(letter.message_id)
        outcome: Outcome
        try:
            outcome = await self._call_handler(letter)
        except BaseException as error:
            if not _is_handlers_failure(error):
                await despite_cancellation(partial(self._give_back, letter))
                raise
            log.exception("The handler of %s raised on %s.", self._box.name, letter.token)
            outcome = error
        await self._finish(letter, outcome)
        slots.release()

    async def _call_handler(self, letter: Letter) -> Outcome:
        call = partial(self._handler, letter)
        if inspect.iscoroutinefunction(self._handler):
            result = call()
        else:
            # Its own limiter: handlers that block must not use up the threads of the disk work.
            result = await anyio.to_thread.run_sync(call, abandon_on_cancel=True, limiter=self._limiter)
        return await result if inspect.isawaitable(result) else result

    def _begin(self) -> Letter | None:
        self._mark.hold()  # A standby never gets here, so it never holds the mark.
        serving, suspects = self._consumer.lease.serving, self._suspects()
        if not suspects.isdisjoint(serving.copy()):
            return None
        # A turn that the application began itself holds `idle` mail back, as it does for `get`.
        while notice := self._feed.take(1, has_capacity=self._consumer.turns.running <= len(serving)):
            (envelope,) = notice
            if self._is_left_for_a_wait(envelope):
                continue
            if serving and envelope.token in suspects:
                self._feed.put_back(notice, wake=False)
                return None
            try:
                letter = self._claim(envelope.token)
            except (OSError, *PASSING_FAULTS):
                self._feed.put_back(notice, wake=False)
                raise
            if letter:
                self._consumer.turns.begin()
                return letter
        return None

    def _suspects(self) -> set[str]:
        """Return the letters that were in hand at a death. Each runs alone, to find the culprit."""
        if self._lease_wins != self._consumer.lease.wins:
            self._abandoned, self._lease_wins = (
                self._box.history.tokens_with(Event.ABANDONED),
                self._consumer.lease.wins,
            )
        return self._abandoned

    def _claim(self, token: str) -> Letter | None:
        self._consumer.lease.serving.add(token)
        letter = None
        try:
            self._consumer.sleeper.require_open()  # A close from here on keeps the lease for this letter.
            claimed = try_claim(self._box, token, SERVING)
            if claimed and not self._is_job(claimed):
                self._box.move(token, SERVING, READ)
            else:
                letter = claimed
        except DamagedLetter as damage:
            arrivals.note_damage(self._box, UNREAD, token, damage)
        finally:
            if letter is None:
                self._consumer.stop_serving(token)
        return letter

    def _is_job(self, letter: Letter) -> bool:
        if is_retraction(letter) or (letter.auto_submitted and not letter.ends_exchange):
            log.info("%s has filed the notice %s without serving it.", self._box.name, letter.token)
            return False
        # A power cut can leave a letter that was served in `unread/` as well.
        return not (self._box.has(READ, letter.token) and self._has_sent_result(letter))

    async def _finish(self, letter: Letter, outcome: Outcome) -> None:
        """Keep the outcome through a passing fault, because running the handler again may cost much."""
        activity, since, is_retry = f"finishing {letter.token}", now(), False
        try:
            while True:
                try:
                    await despite_cancellation(partial(self._record, letter, outcome, since, is_retry))
                    break
                except PASSING_FAULTS as fault:
                    if not self._consumer.is_open:
                        raise
                    self._consumer.faults.note(activity, fault)
                is_retry = True
                await anyio.sleep(RETRY_SECONDS)
        except BaseException:
            await despite_cancellation(partial(self._give_back, letter, since))
            raise
        finally:
            self._consumer.faults.clear(activity)
        self._end(letter)

    @reports_storage_failure
    def _record(self, letter: Letter, outcome: Outcome, since: datetime, is_retry: bool) -> None:
        if isinstance(outcome, BaseException):
            mark_failed(self._box, letter.token, f"its handler raised {type(outcome).__name__}")
        is_sent = is_retry and self._has_sent_result(letter, since)
        if outcome is not None and letter.expects_reply_from(self._box.name) and not is_sent:
            self._respond(letter, outcome)
        self._box.move(letter.token, SERVING, READ)

    def _respond(self, letter: Letter, outcome: Outcome) -> None:
        failed = isinstance(outcome, BaseException)
        body = f"{type(outcome).__name__}: {outcome}"[:4000] if failed else outcome

        def reply(result: object, *, error: bool) -> None:
            draft = result_draft(result, Kind.ERROR if error else Kind.ANSWER)
            self._sender.send(reply_draft(self._consumer.office, self._box.name, letter, draft))

        try:
            try:
                reply(body, error=failed)
            except MalformedFile:
                raise
            except _REFUSED_TEXT as refusal:
                what = f"The handler raised {type(outcome).__name__}, whose text" if failed else "The reply"
                if not failed:
                    mark_failed(self._box, letter.token, "its reply was refused")
                reply(f"{what} was refused. {refusal}", error=True)
        except MalformedFile:
            raise  # This is a passing fault, and no refusal of the text.
        except (UnknownRecipient, *_REFUSED_TEXT):
            log.exception("%s could not reply to %s.", self._box.name, letter.token)

    @reports_storage_failure
    def _give_back(self, letter: Letter, finishing_since: datetime | None = None) -> None:
        try:
            if finishing_since and self._has_sent_result(letter, finishing_since):
                self._box.move(letter.token, SERVING, READ)
            else:
                clear_failed(self._box, letter.token)
                self._box.release(letter.token)
        finally:
            self._end(letter)

    def _has_sent_result(self, letter: Letter, since: datetime | None = None) -> bool:
        return has_sent_result(self._consumer.office.store, self._box.name, letter, since)

    def _end(self, letter: Letter) -> None:
        self._consumer.turns.end()
        self._consumer.stop_serving(letter.token)
        if self._abandoned:  # A suspect may be waiting for this handler to end, or the reverse.
            self._consumer.wake()


def _is_handlers_failure(error: BaseException) -> bool:
    """Under asyncio, awaiting a task that another has cancelled raises as if this one had been."""
    if isinstance(error, asyncio.CancelledError):
        task = asyncio.current_task()
        return task is not None and not task.cancelling()
    return isinstance(error, Exception)

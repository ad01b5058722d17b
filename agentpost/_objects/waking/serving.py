"""`serve`: claim a letter, run the handler inside a turn, and reply with what it returns. At least once."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from functools import partial

import anyio

from agentpost._objects.log import log
from agentpost._objects.mail.channel import AgentChannel
from agentpost._objects.mail.hop_counts import enter_handler
from agentpost._objects.mail.mailbox import try_claim
from agentpost._objects.mail.replying import being_served
from agentpost._objects.off_loop import despite_cancellation
from agentpost._objects.waking.consumer import Consumer
from agentpost._objects.waking.feed import Feed
from agentpost._store import arrivals
from agentpost._store.box import READ, SERVING, UNREAD
from agentpost._store.documents import MalformedFile
from agentpost._store.files import reports_storage_failure
from agentpost._store.letter_files import DamagedLetter
from agentpost._store.server_mark import ServerMark
from agentpost._values.errors import InvalidInput, RuntimeClosed, SecretDetected, TooLarge, UnknownRecipient
from agentpost._values.letters import Letter

Handler = Callable[[Letter], str | Awaitable[str | None] | None]

_REFUSED_TEXT = (InvalidInput, TooLarge, SecretDetected)


class Server:
    def __init__(self, consumer: Consumer, feed: Feed, channel: AgentChannel, handler: Handler) -> None:
        self._consumer, self._feed, self._channel, self._handler = consumer, feed, channel, handler
        self._box = consumer.box
        self._mark = ServerMark(self._box.adapter_folder)
        self._limiter = anyio.CapacityLimiter(float("inf"))

    async def run(self, concurrency: int) -> None:
        """Return when the runtime has closed and the running handlers have finished."""
        slots = anyio.Semaphore(concurrency)
        try:
            async with anyio.create_task_group() as tasks:
                while True:
                    await slots.acquire()
                    try:
                        letter = await self._consumer.wait_for_async(self._begin, self._give_back, None)
                    except RuntimeClosed:
                        break
                    tasks.start_soon(self._work_on, letter, slots)
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from failures.exceptions[0].__cause__
        finally:
            self._mark.release()

    async def _work_on(self, letter: Letter, slots: anyio.Semaphore) -> None:
        enter_handler(self._box, [letter])
        being_served.set(letter.message_id)
        outcome: str | BaseException | None
        try:
            outcome = await self._call_handler(letter)
        except BaseException as error:
            if not _is_handlers_failure(error):
                await despite_cancellation(partial(self._give_back, letter))
                raise
            log.exception("The handler of %s raised on %s.", self._box.name, letter.token)
            outcome = error
        await despite_cancellation(partial(self._finish, letter, outcome))
        slots.release()

    async def _call_handler(self, letter: Letter) -> str | None:
        call = partial(self._handler, letter)
        if inspect.iscoroutinefunction(self._handler):
            result = call()
        else:
            # Its own limiter: handlers that block must not use up the threads of the disk work.
            result = await anyio.to_thread.run_sync(call, abandon_on_cancel=True, limiter=self._limiter)
        return await result if inspect.isawaitable(result) else result

    def _begin(self) -> Letter | None:
        self._mark.hold()  # Only the mailbox's owner gets here, so a standby never holds the mark.
        # A turn that the application began itself holds `idle` mail back, as it does for `get`.
        while notice := self._feed.take(1, has_capacity=self._consumer.turns <= len(self._consumer.serving)):
            try:
                letter = self._claim(notice[0].token)
            except OSError:
                self._feed.put_back(notice)
                raise
            if letter:
                self._consumer.begin_turn()
                return letter
        return None

    def _claim(self, token: str) -> Letter | None:
        self._consumer.serving.add(token)
        letter = None
        try:
            self._consumer.require_open()  # Only now: a close from here on keeps the lease for this letter.
            claimed = try_claim(self._box, token, SERVING)
            if claimed and self._has_replied(claimed):
                self._box.move(token, SERVING, READ)
            else:
                letter = claimed
        except DamagedLetter as damage:
            arrivals.note_damage(self._box, UNREAD, token, damage)
        finally:
            if letter is None:
                self._consumer.stop_serving(token)
        return letter

    @reports_storage_failure
    def _finish(self, letter: Letter, outcome: str | BaseException | None) -> None:
        try:
            if outcome is not None and letter.expects_reply_from(self._box.name):
                self._respond(letter, outcome)
        except BaseException:
            self._give_back(letter)
            raise
        try:
            self._box.move(letter.token, SERVING, READ)
        finally:
            self._end(letter)

    def _respond(self, letter: Letter, outcome: str | BaseException) -> None:
        if self._has_replied(letter):
            return
        failed = isinstance(outcome, BaseException)
        body = (
            f"{type(outcome).__name__}: {outcome}"[:4000] if isinstance(outcome, BaseException) else outcome
        )
        try:
            try:
                self._channel.reply(letter.message_id, body, error=failed)
            except _REFUSED_TEXT as refusal:
                what = f"The handler raised {type(outcome).__name__}, whose text" if failed else "The reply"
                self._channel.reply(letter.message_id, f"{what} was refused. {refusal}", error=True)
        except MalformedFile:
            raise  # The letter is given back, to be served once the file is mended.
        except (UnknownRecipient, *_REFUSED_TEXT):
            log.exception("%s could not reply to %s.", self._box.name, letter.token)

    @reports_storage_failure
    def _give_back(self, letter: Letter) -> None:
        try:
            if self._has_replied(letter):
                self._box.move(letter.token, SERVING, READ)
            else:
                self._box.release(letter.token)
        finally:
            self._end(letter)

    def _has_replied(self, letter: Letter) -> bool:
        return self._consumer.book.store.threads.has_reply(letter, self._box.name)

    def _end(self, letter: Letter) -> None:
        self._consumer.end_turn()
        self._consumer.stop_serving(letter.token)


def _is_handlers_failure(error: BaseException) -> bool:
    """Under asyncio, awaiting a task that another has cancelled raises as if this one had been."""
    if isinstance(error, asyncio.CancelledError):
        task = asyncio.current_task()
        return task is not None and not task.cancelling()
    return isinstance(error, Exception)

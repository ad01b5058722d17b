"""A client's runtime is a real one on the hub, whose handlers have the client do the work.

So leases, pools, retries and timeouts are the local ones, and a claim returns when the connection is gone.
"""

import asyncio
import itertools
import logging
import math
import time
import weakref
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from agentpost._api.runtime import AgentRuntime
from agentpost._calls.held import Emit, Held
from agentpost._calls.job_groups import GroupServer
from agentpost._calls.uploads import Uploads, remove_uploads
from agentpost._core.async_calls import despite_cancellation
from agentpost._core.errors import InvalidInput, RuntimeClosed, TooLarge
from agentpost._core.ids import token_of
from agentpost._core.letters import Letter
from agentpost._core.log import log
from agentpost._core.times import seconds_until
from agentpost._directory.identities import Caller
from agentpost._mail.job_results import Reply
from agentpost._mail.notices import Notice
from agentpost._remote.link import Frame
from agentpost._remote.values import encode
from agentpost._runtime.job_finishing import Refused
from agentpost._runtime.jobs import Retry, RunningJob, current_job
from agentpost._runtime.serving import checked_options

_RETURN_SECONDS = 2
"""A client whose connection has closed is taken for dead unless it is heard from within this time."""
_CHECK_SECONDS = 0.02
_UNWANTED_SECONDS = 0.1


class _ClientsError(Exception):
    """What a client's handler raised. The client has logged it."""


class HeldRuntime(Held):
    def __init__(self, holder: str, emit: Emit, is_welcome: Callable[[], bool]) -> None:
        super().__init__(holder, emit)
        self._is_welcome, self._renewals = is_welcome, 0
        self._listening: asyncio.Task[bool] | None = None

    async def hold(self, agent: str, root: str, caller: Caller, given: Frame) -> None:
        self._numbers = itertools.count()
        self._rings: Counter[str] = Counter()
        self._rings_offset = 0
        self._running: dict[int, asyncio.Future[Frame]] = {}
        self._runtime = runtime = AgentRuntime(
            agent,
            root=root,
            shared=given.get("shared", False),
            on_mail=self._announce if given.get("on_mail") else None,
            attempts=given.get("attempts", 1),
            adapter=given.get("adapter", "hub"),
            caller=caller,
        )
        await runtime.__aenter__()
        try:
            await self.keep()
        finally:
            await runtime.__aexit__(None, RuntimeClosed("The client has gone."), None)

    async def do_is_standby(self) -> bool:
        return self._runtime.is_standby

    def do_begin_work(self, started_by: Iterable[str] | None) -> None:
        box = self._runtime._consumer.box
        found = filter(None, (box.envelope(token_of(each)) for each in started_by or ()))
        self._runtime.begin_work(None if started_by is None else list(found))

    def do_end_work(self) -> None:
        self._runtime.end_work()

    async def do_get(self, timeout: float | None, one: bool) -> tuple[Notice, dict[str, int]]:
        if one:
            envelope = await anext(self._runtime, None)
            notice = Notice([envelope] if envelope else [], self._runtime.name)
        else:
            notice = await self._runtime.get_async(timeout)
        return notice, self._rings_of(notice)

    async def do_serve(self, server: int, concurrency: int, options: Frame, is_sync: bool = False) -> None:
        runtime, checked = self._runtime, checked_options(partial(self._work, server), concurrency, **options)
        await GroupServer(
            runtime._consumer, runtime._feed, runtime._sender, checked, self._has_died, is_sync=is_sync
        ).run()

    async def do_renew(self) -> None:
        self._renewals += 1

    async def do_finish(self, outcomes: list[Frame]) -> None:
        for outcome in outcomes:
            if (waiting := self._running.get(outcome["run"])) and not waiting.done():
                waiting.set_result(outcome)

    async def do_close(self, timeout: float | None, waits: bool) -> None:
        """A client that closes from inside `on_mail` cannot wait for that to end."""
        self.is_excused = True
        if waits:
            await despite_cancellation(partial(self._runtime.close, timeout))
        else:
            seconds = math.inf if timeout is None else seconds_until(timeout)
            await despite_cancellation(partial(self._runtime._consumer.close, seconds))

    async def _has_died(self) -> bool:
        """The jobs that are cut off together share one answer."""
        if not self._listening or self._listening.done():
            self._listening = asyncio.create_task(self._stays_silent())
        return await self._listening

    async def _stays_silent(self) -> bool:
        """A living client renews its session when it is asked to, or opens a new one if that has broken."""
        renewals, ends = self._renewals, time.monotonic() + _RETURN_SECONDS
        self.emit({"renew": True})
        while not self.is_excused and self._renewals == renewals and self._is_welcome():
            if time.monotonic() >= ends:
                return True
            await asyncio.sleep(_CHECK_SECONDS)
        return False

    async def _announce(self, notice: Notice) -> None:
        await self._have_run({"notice": encode(notice), "rings": self._rings_of(notice)})

    def _rings_of(self, notice: Notice) -> dict[str, int]:
        """Count how often each letter has been rung again, as by a release.

        After a break, the client tells by this count whether a letter is news or a mere repeat.
        """
        arrival_log = self._runtime._consumer.box.received_log
        if self._rings_offset > arrival_log.size():  # The log has been rebuilt.
            self._rings, self._rings_offset = Counter(), 0
        tokens, self._rings_offset = arrival_log.rung_again_past(self._rings_offset)
        self._rings.update(tokens)
        return {each.token: self._rings[each.token] for each in notice}

    async def _work(self, server: int, letter: Letter) -> Reply | Refused | None:
        frame = {"server": server, "letter": encode(letter), "attempt": current_job().attempt}
        outcome = await self._have_run(frame, current_job())
        if refused := outcome.get("refused"):
            return Refused(
                (TooLarge if refused["code"] == TooLarge.code else InvalidInput)(refused["message"])
            )
        if not (reply := outcome.get("reply")):
            return None
        attached = Uploads(self._runtime._consumer.office.root).attachments(
            self.holder, reply.get("attachments")
        )
        result = Reply(reply["body"], data=reply["data"], attachments=attached, metadata=reply["metadata"])
        weakref.finalize(result, remove_uploads, attached)  # `serve` drops the result once it is sent.
        return result

    async def _have_run(self, frame: Frame, job: RunningJob | None = None) -> Frame:
        await self.is_open.wait()  # Mail may be there before the client knows its session.
        number = next(self._numbers)
        loop = asyncio.get_running_loop()
        waiting = self._running[number] = loop.create_future()

        def tell_if_unwanted() -> None:
            """A sync handler is not cancelled when its letter is retracted, but it is told."""
            if job and not waiting.done():
                if job.cancelled:
                    self.emit({"unwanted": number, "server": frame["server"]})
                else:
                    loop.call_later(_UNWANTED_SECONDS, tell_if_unwanted)

        tell_if_unwanted()
        self.emit({"run": number, **frame})
        try:
            outcome: Frame = await waiting
        except asyncio.CancelledError:
            self.emit({"stop": number, "server": frame.get("server")})
            raise
        finally:
            del self._running[number]
        if "raised" in outcome:
            raise _error_like(**outcome["raised"])
        return outcome


def _error_like(name: str, text: str, is_retry: bool, after: float | None) -> Exception:
    """The sender is told the name and the text of the client's exception."""
    kind: Any = type(name[:200], (_ClientsError, Retry) if is_retry else (_ClientsError,), {})
    error: Exception = kind(text, after=after) if is_retry else kind(text)
    return error


def _is_hubs_own(record: logging.LogRecord) -> bool:
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error and (error.__cause__ or error), _ClientsError)


log.addFilter(_is_hubs_own)

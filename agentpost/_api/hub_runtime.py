"""`AgentRuntime` where the root is a hub. The hub runs the real one, and this side runs the handlers."""

import inspect
import itertools
import math
import queue
import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any, Self

import anyio

from agentpost._api.runtime import AgentRuntime
from agentpost._core.async_calls import despite_cancellation, in_thread
from agentpost._core.errors import AgentPostError, HubUnreachable, RuntimeClosed
from agentpost._core.letters import Envelope
from agentpost._core.log import log
from agentpost._core.operations import async_twin
from agentpost._core.times import When, seconds_until
from agentpost._directory.identities import Caller
from agentpost._mail.job_results import Handler
from agentpost._mail.notices import Notice
from agentpost._remote.backend import HubBackend, HubWait, handled_mail
from agentpost._remote.link import Frame, Hangup
from agentpost._remote.serving import HubServer, Outcomes
from agentpost._remote.session import Session
from agentpost._remote.values import decode
from agentpost._runtime.on_mail import OnLoop
from agentpost._runtime.runtime_errors import failure_from_crash, no_mail_within, no_turn_to_end, not_running
from agentpost._runtime.serving import checked_options
from agentpost._store.store import Root
from agentpost._store.system.clock import uptime

_MOST_REMEMBERED = 100_000


class HubRuntime(AgentRuntime):
    """Once started, it outlives an absent hub: it connects again, and takes up its turn and its place."""

    def _connect(self, root: Root, token: str | None, caller: Caller | None) -> None:
        self._hub: HubBackend = vars(self.mailbox)["_office"]

    def _prepare(self) -> None:
        self._session: Session | None = None
        self._is_open = self._was_started = False
        self._lock, self._turns = threading.RLock(), 0
        self._servers: dict[int, HubServer] = {}
        self._numbers = itertools.count()
        self._serving = []
        self._failure: Exception | None = None
        self._put_back: deque[Notice] = deque()
        self._told: OrderedDict[str, int] = OrderedDict()
        """How often each letter had been rung again when it was last told."""
        self._told_before_break: dict[str, int] = {}

    def __repr__(self) -> str:
        return f"AgentRuntime({self.name!r}, root={self._hub.root!r})"

    @property
    def is_standby(self) -> bool:
        return bool(self._is_open and self._session and self._session.call("is_standby"))

    def close(self, timeout: When | None = None) -> None:
        self._stop(math.inf if timeout is None else seconds_until(timeout))
        failure, self._failure = self._failure, None
        if failure:
            raise failure

    close_async: Any = async_twin(close)

    async def __aenter__(self) -> Self:
        self._on_loop = self._on_mail and OnLoop(self._on_mail)
        return await in_thread(partial(self._start, self._on_loop), HubRuntime._stop)

    def get(self, timeout: When | None = None) -> Notice:
        return self._get(timeout, False, Hangup())

    async def get_async(self, timeout: When | None = None) -> Notice:
        notice: Notice = await HubWait(
            partial(self._get, timeout, False), self._put_back.append
        ).result_async()
        return notice

    async def __anext__(self) -> Envelope:
        if not self._was_started:
            raise not_running(self.name)
        try:
            notice: Notice = await HubWait(
                partial(self._get, None, True), self._put_back.append
            ).result_async()
        except RuntimeClosed:
            raise StopAsyncIteration from None
        if notice[1:]:
            self._put_back.appendleft(Notice(notice[1:], self.name, notice.missing))
        return notice[0]

    async def serve(
        self,
        handler: Handler,
        concurrency: int = 1,
        *,
        retries: int = 0,
        timeout: When | None = None,
        responses: bool = True,
    ) -> None:
        await self._add_server(handler, concurrency, retries, timeout, responses)()

    def serve_in_background(
        self,
        handler: Handler,
        concurrency: int = 1,
        *,
        retries: int = 0,
        timeout: When | None = None,
        responses: bool = True,
    ) -> Self:
        checked_options(handler, concurrency, retries, timeout, responses)
        run = self.start()._add_server(handler, concurrency, retries, timeout, responses)

        def serve() -> None:
            try:
                anyio.run(run)
            except BaseException as cause:
                self._crash(cause)

        self._serving.append(thread := threading.Thread(target=serve, name="agentpost-serve", daemon=True))
        thread.start()
        return self

    def begin_work(self, started_by: Iterable[Envelope] | None = None) -> None:
        ids = None if started_by is None else [each.token for each in started_by]
        self._change_turns(1, "begin_work", {"started_by": ids})

    def end_work(self) -> None:
        self._change_turns(-1, "end_work", {})

    def _change_turns(self, step: int, method: str, given: Frame) -> None:
        with self._lock:
            if self._turns + step < 0:
                raise no_turn_to_end()
            self._turns += step
            if self._session and self._is_open:
                with suppress(HubUnreachable):  # The next session takes the turns up.
                    self._session.call_once(self._current, method, given)

    def _add_server(self, handler: Handler, concurrency: int, *options: Any) -> Callable[[], Any]:
        checked = checked_options(handler, concurrency, *options)
        if not (session := self._session):
            raise not_running(self.name)
        number = next(self._numbers)
        server = self._servers[number] = HubServer(self._hub, self.name, handler, self._outcomes)
        chosen = {name: getattr(checked, name) for name in ("retries", "timeout", "responses")}
        given = {"server": number, "concurrency": concurrency, "options": chosen}
        given["is_sync"] = not inspect.iscoroutinefunction(handler)

        async def run() -> None:
            try:
                async with anyio.create_task_group() as jobs:
                    jobs.start_soon(server.run, jobs)
                    await HubWait(
                        partial(session.keep_calling, "serve", given), lambda _: None
                    ).result_async()
                    jobs.cancel_scope.cancel()
            except BaseExceptionGroup as failures:
                raise failures.exceptions[0] from None
            finally:
                del self._servers[number]
                await despite_cancellation(self._leave_if_done)

        return run

    def _start(self, on_mail: Callable[[Notice], object] | None) -> Self:
        if self._is_open:
            return self
        if self._was_started:
            self._prepare()
        given = {"shared": self._is_shared, "adapter": self._adapter, "attempts": self._attempts}
        request = {"object": "AgentRuntime", "method": "start", "agent": self.name}
        self._notices: queue.SimpleQueue[Frame | None] = queue.SimpleQueue()
        session = Session(
            self._hub, {**request, "with": {**given, "on_mail": bool(on_mail)}}, self._take_frame
        )
        self._session, self._is_open = session, True
        try:
            session.open()
        except BaseException:
            self._session, self._is_open = None, False
            session.close()
            raise
        self._was_started, self._outcomes = True, Outcomes(session)
        if on_mail:
            threading.Thread(target=self._call_on_mail, args=[on_mail], daemon=True).start()
        return self

    def _stop(self, timeout: float = math.inf) -> None:
        if not (session := self._session):
            return
        was_open, self._is_open = self._is_open, False
        is_in_handler = handled_mail.get()[:2] == (self._hub.root, self.name)
        blocks_on_mail = self._on_loop and self._on_loop.thread is threading.current_thread()
        session.reopens = False
        if was_open:
            given = {"timeout": None if timeout == math.inf else timeout}
            try:
                session.call_once(
                    session.id, "close", {**given, "waits": not (is_in_handler or blocks_on_mail)}
                )
            except HubUnreachable:
                session.close()
            except AgentPostError as failure:
                self._failure = self._failure or failure
        self._leave_if_done()
        for thread in () if is_in_handler else self._serving:
            if thread is not threading.current_thread():
                thread.join()  # The hub ends `serve` at the timeout.

    def _leave_if_done(self) -> None:
        """The session outlasts `close` while handlers run, or the hub would serve their letters again."""
        if self._session and not (self._is_open or self._servers):
            self._session.close()
            self._outcomes.close()
            self._notices.put(None)

    def _crash(self, cause: BaseException) -> None:
        self._failure = failure_from_crash(self.name, cause)
        log.error("The runtime of %s failed in the background.", self.name, exc_info=cause)
        self._stop(0)

    def _take_frame(self, frame: Frame) -> None:
        if "opened" in frame:
            self._take_up(frame["opened"])
        frame["session"] = self._current
        if "notice" in frame:
            self._notices.put(frame)
        for number, server in self._servers.copy().items():
            if "opened" in frame or frame.get("server") == number:
                server.take(frame)

    def _take_up(self, session_id: str) -> None:
        """A new session announces all unread mail, of which this runtime may have told some already."""
        with self._lock, suppress(HubUnreachable):
            self._current, self._told_before_break = session_id, dict(self._told)
            for _ in range(self._turns):
                assert self._session
                self._session.call_once(session_id, "begin_work", {"started_by": None})

    def _untold(self, notice: Notice, rings: dict[str, int]) -> Notice:
        """Leave out what was told before a break, unless it has been rung again since."""
        told = self._told_before_break
        news = [each for each in notice if told.pop(each.token, None) != rings[each.token]]
        return Notice(news, notice.agent, notice.missing)

    def _remember(self, notice: Notice, rings: dict[str, int]) -> Notice:
        self._told.update(rings)
        while len(self._told) > _MOST_REMEMBERED:
            self._told.popitem(last=False)
        return notice

    def _get(self, timeout: When | None, one: bool, hangup: Hangup) -> Notice:
        seconds = math.inf if timeout is None else seconds_until(timeout)
        ends = uptime() + seconds
        while not hangup.requested.is_set():
            if not (self._is_open and self._session):
                raise not_running(self.name)
            with suppress(IndexError):
                return self._put_back.popleft()
            left = None if timeout is None else max(0, ends - uptime())
            try:
                found = self._session.call("get", {"timeout": left, "one": one}, hangup)
            except TimeoutError:
                raise no_mail_within(seconds) from None
            except HubUnreachable:
                if uptime() >= ends:
                    raise
            else:
                if found and not found[0]:
                    raise not_running(self.name)
                if found and (notice := self._untold(*found)):
                    return self._remember(notice, found[1])
        return Notice()

    def _call_on_mail(self, on_mail: Callable[[Notice], object]) -> None:
        notices, outcomes = self._notices, self._outcomes
        while frame := notices.get():
            notice, failure = self._untold(decode(frame["notice"]), frame["rings"]), None
            handled_mail.set((self._hub.root, self.name, tuple(each.token for each in notice)))
            try:
                if notice:
                    on_mail(notice)
                self._remember(notice, frame["rings"])
            except Exception as error:
                log.warning("The on_mail of %s raised.", self.name, exc_info=error)
                failure = error
            except BaseException as cause:
                self._crash(cause)
                return
            outcomes.add(frame, failure)

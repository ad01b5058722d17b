"""A running agent: it is present, it is woken by mail, and it spends nothing on waiting."""

import inspect
import math
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, cast

from agentpost._client import AgentClient
from agentpost._core.async_calls import despite_cancellation, in_thread
from agentpost._core.checks import check_count, check_flag, check_name
from agentpost._core.errors import InvalidInput, RuntimeClosed
from agentpost._core.letters import Envelope, Listing
from agentpost._core.operations import async_twin
from agentpost._core.times import When, seconds_until
from agentpost._directory.identification import SenderCheck
from agentpost._directory.identities import Caller
from agentpost._directory.office import office_at
from agentpost._mail.hop_counts import is_in_handler
from agentpost._mail.notices import Notice
from agentpost._mail.sending import Sender
from agentpost._runtime import notebooks
from agentpost._runtime.consumer import Consumer
from agentpost._runtime.notice_feed import NoticeFeed
from agentpost._runtime.on_mail import Dispatcher, OnLoop
from agentpost._store.files import reports_storage_failure
from agentpost._store.joined_hubs import hub_url
from agentpost._store.store import Root

if TYPE_CHECKING:
    from agentpost._mail.job_results import Handler

# A handler that blocks its event loop cannot be cancelled, so `close` waits only this long past its timeout.
_CANCELLING_SECONDS = 2


class AgentRuntime:
    """The consumer of one mailbox. If another holds it already, this one stands by to take over.

    With `shared` it is one member of a pool, and `serve` gives each letter to one member.
    `on_mail` gets each notice on a thread of the runtime's, or on the event loop if it is async. If it
    raises, it is tried `attempts` times with what is still unread; then presence shows the fault, and the
    next call on the runtime raises `CallbackFailed`.
    `adapter` is the name that presence shows. In a notebook, starting a runtime closes any that an
    earlier cell started for the same agent.
    """

    def __new__(cls, *arguments: Any, root: Root = None, **keywords: Any) -> Self:
        if cls is AgentRuntime and hub_url(root):
            from agentpost._api.hub_runtime import HubRuntime

            return cast(Self, super().__new__(HubRuntime))
        return super().__new__(cls)

    def __init__(
        self,
        name: str,
        *,
        root: Root = None,
        token: str | None = None,
        shared: bool = False,
        on_mail: Callable[[Notice], object] | None = None,
        attempts: int = 8,
        adapter: str = "python",
        caller: Caller | None = None,
    ) -> None:
        client = AgentClient(name, root=hub_url(root) or office_at(root).root, token=token, caller=caller)
        self.mailbox, self.channel = client.mailbox, client.channel
        self.name = self.mailbox.name
        self._connect(root, token, caller)
        self._on_mail = on_mail
        self._on_loop: OnLoop | None = None
        self._attempts = check_count(attempts, "number of attempts", 1)
        self._adapter = check_name(adapter, "adapter name")
        self._is_shared = check_flag(shared, "option shared")
        self._prepare()

    def __repr__(self) -> str:
        return f"AgentRuntime({self.name!r}, root={self._office.store.root!r})"

    @property
    def is_standby(self) -> bool:
        """Whether another consumer holds the mailbox, so that this one is told of nothing yet."""
        return self._consumer.is_open and not self._consumer.lease.is_held

    def start(self) -> Self:
        """Return once the doorbell is armed and the first scan is done. Starting twice does nothing."""
        if inspect.iscoroutinefunction(self._on_mail):
            raise InvalidInput("An async on_mail needs an event loop. Start the runtime with `async with`.")
        return self._start(self._on_mail)

    def close(self, timeout: When | None = None) -> None:
        """Go offline and release every waiter. A background failure that nobody has seen is raised here.

        Handlers that still run after `timeout` are cancelled, and their letters are unread again.
        """
        self._stop(math.inf if timeout is None else seconds_until(timeout))
        self._consumer.failure.raise_if_any()

    close_async = async_twin(close)

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if error:
            self._stop()
        else:
            self.close()

    async def __aenter__(self) -> Self:
        self._on_loop = self._on_mail and OnLoop(self._on_mail)
        return await in_thread(partial(self._start, self._on_loop), AgentRuntime._stop)

    async def __aexit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if error and self._on_loop:
            self._on_loop.cancel()
        await despite_cancellation(self._stop if error else self.close)

    def get(self, timeout: When | None = None) -> Notice:
        """Wait for the next notice, a tuple of envelopes. It claims nothing. Raises `TimeoutError`."""
        return self._consumer.sleeper.wait_for(self._take, timeout)

    async def get_async(self, timeout: When | None = None) -> Notice:
        """`get`, without blocking the event loop. If it is cancelled, no notice is lost."""
        return await self._consumer.sleeper.wait_for_async(self._take, self._feed.put_back, timeout)

    def __aiter__(self) -> AsyncIterator[Envelope]:
        return self

    async def __anext__(self) -> Envelope:
        """Wait for one envelope. The loop ends when the runtime closes."""
        self._require_started()
        try:
            return (
                await self._consumer.sleeper.keep_waiting_for(partial(self._take, 1), self._feed.put_back)
            )[0]
        except RuntimeClosed:
            raise StopAsyncIteration from None

    async def serve(
        self,
        handler: "Handler",
        concurrency: int = 1,
        *,
        retries: int = 0,
        timeout: When | None = None,
        responses: bool = True,
    ) -> None:
        """Claim each letter, run `handler` on it inside a turn, and reply with what it returns.

        That is text, a structured value or a `Reply`.
        A sync handler runs in a thread. None sends nothing. If it raises, or runs past `timeout`, the letter
        is tried up to `retries` more times, after growing pauses, and then its sender gets an `error` reply.
        If `serve` is cancelled or its process dies, the letter is served again: at least once.
        The handler also gets answers, errors and automatic replies, but for those to `ask`. With `responses`
        off, they all stay unread for `wait`.
        This outlives a full disk or a malformed file, and returns when the runtime closes.
        """
        from agentpost._runtime.serving import Server, checked_options

        options = checked_options(handler, concurrency, retries, timeout, responses)
        self._require_started()
        await Server(self._consumer, self._feed, self._sender, options).run()

    def serve_in_background(
        self,
        handler: "Handler",
        concurrency: int = 1,
        *,
        retries: int = 0,
        timeout: When | None = None,
        responses: bool = True,
    ) -> Self:
        """Start the runtime, and `serve` on a thread of its own. `close` waits for the running handlers."""
        import anyio

        from agentpost._runtime.serving import Server, checked_options

        options = checked_options(handler, concurrency, retries, timeout, responses)
        consumer = self.start()._consumer
        server = Server(consumer, self._feed, self._sender, options)

        def serve() -> None:
            try:
                anyio.run(server.run)
            except BaseException as failure:
                consumer.close_after_crash(failure)

        thread = threading.Thread(target=serve, name=f"agentpost-{self.name}-serve", daemon=True)
        thread.start()
        self._serving.append(thread)
        return self

    def unread(self) -> Listing:
        """List all unread mail, announced or not."""
        return self.mailbox.list()

    unread_async = async_twin(unread)

    @contextmanager
    def turn(self, started_by: Iterable[Envelope] | None = None) -> Iterator[None]:
        """Be `working`: only `immediate` mail is announced until the outermost turn ends."""
        self.begin_work(started_by)
        try:
            yield
        finally:
            self.end_work()

    @reports_storage_failure
    def begin_work(self, started_by: Iterable[Envelope] | None = None) -> None:
        """Begin a turn. Its letters count one hop more than the mail that it was `started_by`.

        That is by default the mail just handed over. Pass `()` for a turn that a human started.
        """
        self._consumer.lease.explicit_turns.begin(started_by)
        self._consumer.turns.begin()

    @reports_storage_failure
    def end_work(self) -> None:
        """End the turn that `begin_work` began."""
        self._consumer.turns.end()
        self._consumer.lease.explicit_turns.end()

    def _connect(self, root: Root, token: str | None, caller: Caller | None) -> None:
        self._office = office_at(root)
        self._check = SenderCheck(self._office, self.name, token, caller)
        self._sender = Sender(self._office, self.name, self._check)

    def _prepare(self) -> None:
        self._consumer = Consumer(self._office, self.name, self._adapter, self._is_shared)
        self._feed = NoticeFeed(self._consumer)
        self._dispatcher: Dispatcher | None = None
        self._serving: list[threading.Thread] = []
        self._was_started = False

    @reports_storage_failure
    def _start(self, on_mail: Callable[[Notice], object] | None) -> Self:
        if self._consumer.is_open:
            return self
        if self._was_started:
            self._prepare()
        self._office.require(self.name)
        self._check.verify("start")
        self._was_started = True
        notebooks.take_over_from_earlier_cells(self._consumer, self._stop)
        try:
            self._consumer.start()
            notebooks.warn_of_standby(self._consumer)
            if on_mail:
                self._dispatcher = Dispatcher(self._consumer, on_mail, self._attempts)
                self._dispatcher.start()
            elif self._consumer.lease.is_held:
                self._feed.scan()
        except BaseException:
            self._stop()
            raise
        return self

    def _stop(self, timeout: float = math.inf) -> None:
        self._consumer.close(timeout)
        if self._dispatcher:
            self._dispatcher.stop(self._time_left())
        if not is_in_handler(self._consumer.box):  # A handler cannot wait for itself.
            for thread in self._serving:
                thread.join(self._time_left())

    def _time_left(self) -> float | None:
        left = self._consumer.handlers_end_by + _CANCELLING_SECONDS - time.monotonic()
        return None if left > threading.TIMEOUT_MAX else max(0, left)

    def _require_started(self) -> None:
        if not self._was_started:
            self._consumer.sleeper.require_open()

    def _take(self, limit: int | None = None) -> Notice:
        notice = self._feed.take(limit)
        self._consumer.lease.explicit_turns.hand_over(notice)
        return notice

"""Hand each notice to `on_mail`, in order, on a thread of its own."""

import inspect
import threading
from collections import deque
from collections.abc import Awaitable, Callable

from agentpost._core.checks import name_some
from agentpost._core.errors import CallbackFailed, Outdated, RuntimeClosed
from agentpost._core.log import log
from agentpost._core.presence import HEARTBEAT_SECONDS
from agentpost._mail.hop_counts import enter_handler
from agentpost._mail.notices import Notice
from agentpost._runtime.consumer import Consumer
from agentpost._runtime.faults import LOOKING, PASSING_FAULTS, RETRY_SECONDS
from agentpost._runtime.notice_feed import NoticeFeed

_FIRST_PAUSE_SECONDS = 0.05
_LONGEST_PAUSE_SECONDS = 2.0
_CALLING = "on_mail"


class OnLoop:
    """Made on an event loop and called from a thread, it awaits on that loop what `on_mail` returns."""

    def __init__(self, on_mail: Callable[[Notice], object]) -> None:
        import anyio.lowlevel

        self.thread = threading.current_thread()
        self._on_mail = on_mail
        self._loop = anyio.lowlevel.current_token()
        self._scope: anyio.CancelScope | None = None
        self._is_cancelled = False

    def __call__(self, notice: Notice) -> None:
        import anyio.from_thread

        if inspect.isawaitable(result := self._on_mail(notice)):
            anyio.from_thread.run(self._finish, result, token=self._loop)

    def cancel(self) -> None:
        self._is_cancelled = True
        if self._scope:
            self._scope.cancel()

    async def _finish(self, result: Awaitable[object]) -> None:
        import anyio

        with anyio.CancelScope() as self._scope:
            if self._is_cancelled:
                self._scope.cancel()
            await result


class Dispatcher:
    """Calls `on_mail` with each notice, and tries again when it raises."""

    def __init__(self, consumer: Consumer, on_mail: Callable[[Notice], object], attempts: int) -> None:
        self._consumer, self._on_mail, self._attempts = consumer, on_mail, attempts
        self._feed = NoticeFeed(consumer)
        self._given_up: deque[Notice] = deque()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"agentpost-{consumer.name}", daemon=True)

    def start(self) -> None:
        if self._consumer.lease.is_held:
            self._feed.scan()
        self._thread.start()

    def stop(self, timeout: float | None) -> None:
        """Wait for a callback that is running, unless it needs this very thread in order to end."""
        self._stopping.set()
        needed = [self._thread, self._on_mail.thread if isinstance(self._on_mail, OnLoop) else None]
        if self._thread.is_alive() and threading.current_thread() not in needed:
            self._thread.join(timeout)

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._hand_over(self._consumer.sleeper.wait_for(self._feed.take, None, is_background=True))
            except RuntimeClosed:
                return
            except Outdated as cause:
                if self._consumer.is_open:
                    self._consumer.close_after_crash(cause)
                return
            except PASSING_FAULTS as fault:
                self._consumer.faults.note(LOOKING, fault)
                self._stopping.wait(RETRY_SECONDS)
            except Exception as failure:
                self._consumer.failure.keep(failure)
                self._stopping.wait(0 if isinstance(failure, CallbackFailed) else HEARTBEAT_SECONDS)
            except BaseException as cause:
                self._consumer.close_after_crash(cause)
                return

    def _hand_over(self, notice: Notice) -> None:
        """Once `on_mail` works again, it gets one more round with the notices that were given up."""
        try:
            self._deliver(notice)
        except CallbackFailed as failure:
            self._given_up.append(notice)
            # Senders read the fault, so it leaves out the exception's text, which may hold a secret.
            self._consumer.faults.note(_CALLING, f"on_mail keeps raising {type(failure.__cause__).__name__}.")
            raise
        self._consumer.faults.clear(_CALLING)
        while self._given_up and not self._stopping.is_set():
            try:
                self._deliver(self._still_unread(self._given_up.popleft()))
            except CallbackFailed as failure:
                self._consumer.failure.keep(failure)

    def _deliver(self, notice: Notice) -> None:
        pause = _FIRST_PAUSE_SECONDS
        for attempt in range(1, self._attempts + 1):
            if not notice:
                return
            enter_handler(self._consumer.box, notice)
            try:
                self._on_mail(notice)
                return
            except Exception as error:
                if attempt == self._attempts:
                    tokens = name_some(tuple(envelope.token for envelope in notice))
                    raise CallbackFailed(
                        f"on_mail raised {error!r} on each of {attempt} attempts for {tokens}. "
                        "What it did not claim is still unread, and is announced again after a restart."
                    ) from error
                log.warning(
                    "on_mail raised, and will be tried again with what is still unread.", exc_info=error
                )
            if self._stopping.wait(pause):
                return
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
            notice = self._still_unread(notice)

    def _still_unread(self, notice: Notice) -> Notice:
        return Notice(filter(self._feed.is_unread, notice), self._consumer.name, notice.missing)

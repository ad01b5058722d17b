"""A flag that any thread sets, and that threads, asyncio tasks and Trio tasks sleep on."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any


class WakeFlag:
    """It needs no descriptor, so a process can have thousands."""

    def __init__(self) -> None:
        self._event = threading.Event()
        self._task_wakers: list[Callable[[], object]] = []

    def set(self) -> None:
        if not self._event.is_set():
            self._event.set()
            for wake in self._task_wakers.copy():
                with suppress(RuntimeError):  # Its event loop has ended.
                    wake()

    def is_set(self) -> bool:
        return self._event.is_set()

    def clear(self) -> None:
        self._event.clear()

    def sleep_until_set(self, timeout: float) -> None:
        self._event.wait(min(timeout, threading.TIMEOUT_MAX))

    async def sleep_until_set_async(self, timeout: float) -> None:
        import asyncio

        import anyio

        # anyio's own call into a loop waits for its result, so one blocked loop would hold up all waits.
        loop: Any = anyio.lowlevel.current_token().native_token
        call_soon = (
            loop.call_soon_threadsafe if isinstance(loop, asyncio.AbstractEventLoop) else loop.run_sync_soon
        )
        woken = anyio.Event()

        def wake() -> None:
            call_soon(woken.set)

        self._task_wakers.append(wake)
        try:
            if not self._event.is_set():
                with anyio.move_on_after(timeout):
                    await woken.wait()
        finally:
            self._task_wakers.remove(wake)

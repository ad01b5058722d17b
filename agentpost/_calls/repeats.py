"""The task that runs a client's call. A repeat of the call takes the place of the task before it."""

import asyncio
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

from agentpost._calls.ending import end

CallKey = tuple[str, str]
"""The token's holder, and the id that a call shares with its repeats."""


class RunningCalls:
    def __init__(self) -> None:
        self._tasks: dict[CallKey, asyncio.Task[object]] = {}

    async def end_earlier(self, key: CallKey) -> None:
        while (earlier := self._tasks.get(key)) and not earlier.done():
            await end(earlier)

    @contextmanager
    def start(self, key: CallKey, call: Coroutine[Any, Any, object]) -> Iterator["asyncio.Task[object]"]:
        """Await nothing between `end_earlier` and this, or another repeat could start in between."""
        task = self._tasks[key] = asyncio.create_task(call)
        try:
            yield task
        finally:
            if not self.is_replaced(key, task):
                del self._tasks[key]

    def is_replaced(self, key: CallKey, task: "asyncio.Task[object]") -> bool:
        return self._tasks.get(key) is not task

"""One runtime for each agent with a stream, and one watch on the office, however many are listening."""

import asyncio
import logging
import threading
from collections import deque
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Generic, TypeVar

import anyio

from agentpost import AgentRuntime, Caller, Notice, OfficeEvent, PostOffice

Item = TypeVar("Item")

_MAX_BEHIND = 10_000
_log = logging.getLogger(__name__)


class Listener(Generic[Item]):
    """What one stream has yet to pass on. One that falls far behind is ended, and connects again."""

    def __init__(self) -> None:
        self.is_open = True
        self._items: deque[Item] = deque()
        self._has_news = asyncio.Event()

    def put(self, item: Item) -> None:
        if len(self._items) >= _MAX_BEHIND:
            self.close()
        else:
            self._items.append(item)
            self._has_news.set()

    def close(self) -> None:
        self.is_open = False
        self._has_news.set()

    async def take(self, timeout: float) -> list[Item]:
        with anyio.move_on_after(timeout):
            await self._has_news.wait()
        self._has_news.clear()
        return [self._items.popleft() for _ in range(len(self._items))]


class Source(Generic[Item]):
    """Runs `produce` from its first listener until its last one leaves."""

    def __init__(self, produce: Callable[["Source[Item]"], Coroutine[Any, Any, None]]) -> None:
        self.listeners: set[Listener[Item]] = set()
        self.started = asyncio.Event()
        self.is_open = True
        self.is_standby: Callable[[], bool] = lambda: False
        self.task = asyncio.create_task(self._run(produce))

    @contextmanager
    def listening(self) -> Iterator[Listener[Item]]:
        listener = Listener[Item]()
        self.listeners.add(listener)
        try:
            yield listener
        finally:
            self.listeners.remove(listener)
            if not self.listeners:
                self.close()

    def publish(self, item: Item) -> None:
        for listener in self.listeners:
            listener.put(item)

    def close(self) -> None:
        if self.is_open:
            self._end_listeners()
            self.task.cancel()

    async def _run(self, produce: Callable[["Source[Item]"], Coroutine[Any, Any, None]]) -> None:
        try:
            await produce(self)
        except Exception as error:
            _log.warning("An event stream ended, and its clients will connect again: %r", error)
        finally:
            self._end_listeners()

    def _end_listeners(self) -> None:
        self.is_open = False
        self.started.set()
        for listener in self.listeners:
            listener.close()


class Followers:
    """For the event loop's thread only."""

    def __init__(self, office: PostOffice, caller: Caller) -> None:
        self._office, self._caller = office, caller
        self._agents: dict[str, Source[Notice]] = {}
        self._everything: Source[OfficeEvent] | None = None

    def agent(self, name: str) -> Source[Notice]:
        last = self._agents.get(name)
        if not (last and last.is_open):
            self._agents[name] = Source(partial(self._consume, name, last.task if last else None))
        return self._agents[name]

    def everything(self) -> Source[OfficeEvent]:
        if not (self._everything and self._everything.is_open):
            self._everything = Source(self._observe)
        return self._everything

    def close(self) -> None:
        for source in (*self._agents.values(), self._everything):
            if source:
                source.close()

    async def _consume(self, name: str, last: asyncio.Task[None] | None, source: Source[Notice]) -> None:
        if last:  # Until it has let go of the mailbox, a new runtime would only stand by.
            await asyncio.wait([last])
        async with AgentRuntime(name, root=self._office.root, adapter="hub", caller=self._caller) as runtime:
            source.is_standby = lambda: runtime.is_standby
            source.started.set()
            while True:
                source.publish(await runtime.get_async())

    async def _observe(self, source: Source[OfficeEvent]) -> None:
        stop, loop = threading.Event(), asyncio.get_running_loop()

        def follow() -> None:
            events = self._office.events(stop=stop)
            loop.call_soon_threadsafe(source.started.set)
            for event in events:
                loop.call_soon_threadsafe(source.publish, event)

        try:
            await asyncio.to_thread(follow)
        finally:
            stop.set()

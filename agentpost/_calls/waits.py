"""Clients' waits for answers. What a wait claimed goes to its repeat, or back to the mailbox."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable

import attrs

from agentpost._api.mailbox import Mailbox
from agentpost._calls.ending import follow
from agentpost._calls.repeats import CallKey, RunningCalls
from agentpost._mail.panels import Panel
from agentpost._remote.values import encode

_MOST_REMEMBERED = 20_000


class ClientWaits:
    def __init__(self, root: str) -> None:
        self._root = root
        self._running = RunningCalls()
        self._claims: OrderedDict[CallKey, tuple[str, ...]] = OrderedDict()
        self._releases: dict[CallKey, asyncio.Future[None]] = {}

    async def run(self, key: CallKey, agent: str, wait: Callable[[], Awaitable[object]]) -> object:
        """A repeat takes the place of the wait before it, and inherits what that one claimed."""
        await self._end_earlier(key)
        with self._running.start(key, self._wait_and_remember(key, wait)) as task:
            try:
                await follow(task)
            except asyncio.CancelledError:
                if not self._running.is_replaced(key, task):
                    await self._give_back(key, agent)
                raise
        return task.result()

    async def abandon(self, key: CallKey, agent: str) -> None:
        """Return once all that the wait claimed is unread again."""
        await self._end_earlier(key)
        await self._give_back(key, agent)

    async def _end_earlier(self, key: CallKey) -> None:
        await self._running.end_earlier(key)
        while release := self._releases.get(key):
            await asyncio.wait([release])
            await self._running.end_earlier(key)  # Another repeat may have started meanwhile.

    async def _wait_and_remember(self, key: CallKey, wait: Callable[[], Awaitable[object]]) -> object:
        if isinstance(result := await wait(), Panel):
            self._claims[key] = (*self._claims.get(key, ()), *result.claimed)
            result = attrs.evolve(result, claimed=self._claims[key])
            if len(self._claims) > _MOST_REMEMBERED:
                self._claims.popitem(last=False)
        return encode(result)

    async def _give_back(self, key: CallKey, agent: str) -> None:
        if claimed := self._claims.pop(key, ()):
            release = self._releases[key] = asyncio.create_task(self._release(key, agent, claimed))
            await asyncio.shield(release)

    async def _release(self, key: CallKey, agent: str, claimed: tuple[str, ...]) -> None:
        try:
            for message_id in claimed:
                await Mailbox(agent, root=self._root).release_async(message_id)
        finally:
            self._releases.pop(key, None)

"""What a hub holds for a client while that client's connection lasts."""

import asyncio
import os
import time
from collections.abc import Callable, Coroutine
from typing import Any

from agentpost._calls.ending import end
from agentpost._calls.repeats import CallKey
from agentpost._core.async_calls import in_thread
from agentpost._core.errors import NotFound
from agentpost._mail.batches import FolderBatch
from agentpost._remote.link import Frame

Emit = Callable[[Frame], None]

LEASE_SECONDS = 15
"""A cut link closes no connection, so a client must also be heard from this often."""
_RENEW_SECONDS = 4
_PANELS_AT_ONCE = 256
_RESULTS_KEPT = 32


class Held:
    """A client calls the methods whose names start with `do_`."""

    def __init__(self, holder: str, emit: Emit) -> None:
        self.id, self.holder, self.emit = os.urandom(12).hex(), holder, emit
        self.renewed = time.monotonic()
        self.calls: dict[str, asyncio.Task[Any]] = {}
        """By the id of its request. The latest that have ended are kept, for a repeat."""
        self.is_open = asyncio.Event()
        self.opened_by: CallKey | None = None
        self.is_excused = False
        """Whether its end has another cause than the client's death, or may have."""

    async def keep(self, value: object = None) -> None:
        """Tell the client that this is open, and return when it has been silent for too long."""
        self.emit({"opened": self.id, "value": value})
        self.is_open.set()
        self.renewed = time.monotonic()
        try:
            while time.monotonic() - self.renewed < LEASE_SECONDS:
                await asyncio.sleep(_RENEW_SECONDS)
                self.emit({"renew": True})
            self.is_excused = True  # A dying process closes its connections, so this is a cut link.
        finally:
            self.holder = ""  # No further call finds it.
            await end(*self.calls.values())

    def begin(self, request_id: str, call: Callable[[], Coroutine[Any, Any, object]]) -> "asyncio.Task[Any]":
        if not (task := self.calls.get(request_id)) or task.cancelled():
            for ended in [key for key, each in self.calls.items() if each.done()][:-_RESULTS_KEPT]:
                del self.calls[ended]
            task = self.calls[request_id] = asyncio.create_task(call())
        return task

    async def abandon(self, request_id: str) -> object:
        """End a call, and return its result if it already had one."""
        task = self.calls.setdefault(request_id, asyncio.ensure_future(asyncio.sleep(0)))
        await end(task)
        return None if task.cancelled() else task.result()

    async def do_renew(self) -> None:
        """Any call renews the lease, and this one does nothing else."""


class HeldBatch(Held):
    batch: FolderBatch

    async def do_collect(self, after: tuple[str | None, int]) -> object:
        """`after` is what the last call returned. A count from an earlier session means nothing here."""
        batch, start = self.batch, after[1] if after[0] == self.id else 0
        while len(batch._order) <= start < len(batch):
            if seconds := await in_thread(batch._advance):
                await batch._watch.flag.sleep_until_set_async(seconds)
        ended = [batch._ended_at(each) for each in range(len(batch._order))[start:][:_PANELS_AT_ONCE]]
        return (self.id, start + len(ended)), ended

    async def do_close(self) -> None:
        await self.batch.close_async()


def gone() -> NotFound:
    return NotFound("The hub has let go of this session, because its connection broke.")

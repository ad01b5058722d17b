"""End a task that holds mail. A second cancellation would cut its clean-up short, so it gets only one."""

import asyncio
from typing import Any
from weakref import WeakSet

_cancelled: "WeakSet[asyncio.Task[Any]]" = WeakSet()


async def end(*tasks: "asyncio.Task[Any]") -> None:
    for task in tasks:
        if task not in _cancelled:
            _cancelled.add(task)
            task.cancel()
    if running := [task for task in tasks if not task.done()]:
        await asyncio.wait(running)


async def follow(task: "asyncio.Task[Any]") -> None:
    """Wait for a task, and end it if this is cancelled."""
    try:
        await asyncio.wait([task])
    finally:
        await end(task)

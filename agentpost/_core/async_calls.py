"""The thin async layer: disk work in a thread. It runs under asyncio and Trio."""

import functools
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


async def in_thread(work: Callable[[], Result], undo: Callable[[Result], object] | None = None) -> Result:
    """Run `work` to its end. If the caller is cancelled meanwhile, `undo` gets what it would have lost."""
    import anyio

    results: list[Result] = []
    errors: list[Exception] = []

    def run() -> None:
        try:
            results.append(work())
        except Exception as error:
            errors.append(error)

    try:
        # In a task of its own, because asyncio's own cancellation pierces anyio's shield.
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(anyio.to_thread.run_sync, run)
    except BaseException:
        if results and undo:
            await despite_cancellation(functools.partial(undo, results[0]))
        raise
    if errors:
        raise errors.pop()
    return results[0]


async def despite_cancellation(clean_up: Callable[[], object]) -> None:
    import anyio

    with anyio.CancelScope(shield=True):
        await anyio.to_thread.run_sync(clean_up)

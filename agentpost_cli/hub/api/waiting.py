"""Requests that wait for mail. A wait claims what it gets, so it must not outlive its caller."""

import asyncio
import types
from collections.abc import Coroutine, Generator
from typing import Any, NoReturn, TypeVar, cast

import anyio

from agentpost_cli.hub.access.guard import WebRequest, admit, hub_of, is_admitted
from agentpost_cli.hub.errors import Interrupted

Result = TypeVar("Result")

_CHECK_SECONDS = 0.5


async def while_wanted(
    request: WebRequest, work: Coroutine[Any, Any, Result], cancelled: asyncio.Event | None = None
) -> Result:
    """Await `work`, unless the caller hangs up or cancels, its token is revoked or the hub stops."""

    async def admitted() -> Result:
        return await _admitted_at_each_step(request, work, cancelled)

    working, watching = asyncio.create_task(admitted()), asyncio.create_task(_watch(request))
    tasks = [working, watching, *([asyncio.create_task(cancelled.wait())] if cancelled else [])]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    if not working.cancelled():
        return working.result()
    admit(request)
    if not watching.cancelled():
        watching.result()
    raise Interrupted("The call was cancelled. Responses stay unread.")


@types.coroutine
def _admitted_at_each_step(
    request: WebRequest, work: Coroutine[Any, Any, Result], cancelled: asyncio.Event | None
) -> Generator[Any, None, Result]:
    """Run `work` as `await` would, but check the token each time before it resumes.

    The last check thus comes after a claim, and while cancelling `work` still gives the letter back.
    A check after `work` had returned could only choose between leaking the letter and losing it.
    """
    interruption: BaseException | None = None
    is_ending = False
    while True:
        try:
            awaited = work.throw(interruption) if interruption else work.send(None)
        except StopIteration as end:
            return cast(Result, end.value)
        try:
            yield awaited
            interruption = None
        except BaseException as error:
            interruption = error
        if not is_ending and not _is_wanted(request, cancelled):
            is_ending, interruption = True, asyncio.CancelledError()


def _is_wanted(request: WebRequest, cancelled: asyncio.Event | None) -> bool:
    return is_admitted(request) and not (cancelled and cancelled.is_set())


async def _watch(request: WebRequest) -> NoReturn:
    while not hub_of(request).is_stopping:
        with anyio.move_on_after(_CHECK_SECONDS):
            if (await request.receive())["type"] == "http.disconnect":
                raise Interrupted("The caller has gone.")
        admit(request)
    raise Interrupted("The hub is stopping. Responses stay unread, so wait again when it is back.")

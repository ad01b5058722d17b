"""Run a client's call: find its operation, check the token's rights, and give a repeat the first result."""

import asyncio
import inspect
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import aclosing
from functools import partial
from typing import Any

import anyio
import attrs

from agentpost._admin.housekeeping import CallKeySweeper
from agentpost._api.channel import AgentChannel
from agentpost._api.directory import Directory
from agentpost._api.mailbox import Mailbox
from agentpost._api.office_board import OfficeBoard
from agentpost._api.post_office import PostOffice
from agentpost._api.task_board import TaskBoard
from agentpost._calls.ending import follow
from agentpost._calls.held import Emit, Held, HeldBatch, gone
from agentpost._calls.held_runtime import HeldRuntime
from agentpost._calls.host_sessions import HeldLease, run_step
from agentpost._calls.repeats import CallKey, RunningCalls
from agentpost._calls.rights import Rights
from agentpost._calls.uploads import Uploads
from agentpost._calls.waits import ClientWaits
from agentpost._core.async_calls import despite_cancellation
from agentpost._core.conversion import from_data
from agentpost._core.errors import InvalidInput, UnsupportedFormat
from agentpost._core.ids import token_of
from agentpost._core.operations import Operation, async_twin, operation_of
from agentpost._core.telemetry import follow_trace
from agentpost._directory.identities import Caller
from agentpost._directory.office import office_at
from agentpost._mail.hop_counts import enter_handler
from agentpost._mail.replying import being_served
from agentpost._remote.values import PROTOCOL, encode
from agentpost._store.store import Root
from agentpost._tasks.client_folder import ClientFolder, client_folder

_OWNERS: dict[str, Any] = {
    each.__name__: each for each in (AgentChannel, Directory, Mailbox, OfficeBoard, PostOffice, TaskBoard)
}
_REMEMBERED_SECONDS = 60
_MOST_REMEMBERED = 20_000


@attrs.frozen
class _Request:
    id: str
    method: str
    object: str = ""
    session: str | None = None
    agent: str | None = None
    callbacks: tuple[str, ...] = ()
    folder: ClientFolder | None = None
    handling: tuple[str, ...] | None = None
    serving: str | None = None
    standby_of: str | None = None
    """The agent for which the calling host session only stands by."""
    traceparent: str = ""
    abandon: bool = False
    """Ends the call with this id, whose caller was cancelled."""


class CallServer:
    """Answers the calls of objects whose `root` is a hub's URL. It lives on one asyncio loop.

    `caller_for` gives the `Caller` that vouches for an agent, once its token has been checked.
    """

    def __init__(self, root: Root, caller_for: Callable[[str], Caller]) -> None:
        self._office, self._caller_for = office_at(root), caller_for
        self._post_office = PostOffice(root)
        self._waits = ClientWaits(self._office.root)
        self.uploads = Uploads(self._office.root)
        self._key_sweeper = CallKeySweeper(self._office.store)
        self._held: dict[str, Held] = {}
        self._holding = RunningCalls()
        self._results: OrderedDict[CallKey, tuple[float, asyncio.Future[Any]]] = OrderedDict()

    async def answer(
        self, data: object, rights: Rights, emit: Emit, is_welcome: Callable[[], bool] = lambda: True
    ) -> object:
        """Return a call's result as JSON data. `emit` takes the frames that come before it.

        Cancel this when the client has gone. A change then still runs to its end, and a wait claims nothing.
        `is_welcome` is false once the hub itself turns the client away, which is then not taken for dead.
        """
        if not isinstance(data, dict) or not isinstance(given := data.get("with", {}), dict):
            raise InvalidInput("This route is for AgentPost's own client.")
        if data.get("protocol") != PROTOCOL:
            raise UnsupportedFormat(
                f"The client speaks protocol {data.get('protocol')!r:.20}, and the hub speaks {PROTOCOL}. "
                "Upgrade AgentPost on the side with the lower number."
            )
        request = from_data(data, _Request)
        self._key_sweeper.start_if_due()
        if request.session is not None:
            return encode(await self._call_held(request, given, rights))
        if request.method == "_own_agent":
            return rights.own_agent()
        if (request.object, request.method) == ("PostOffice", "events"):
            rights.check_observer("PostOffice.events")
            held = Held(rights.holder, emit)
            return await self._hold(request, held, partial(self._tell_events, held, request.agent))
        if (request.object, request.method) == ("AgentRuntime", "start"):
            rights.check_agent(name := self._office.require(request.agent or ""), "AgentRuntime.start")
            runtime = HeldRuntime(rights.holder, emit, is_welcome)
            hold = partial(runtime.hold, name, self._office.root, self._caller_for(name), given)
            return await self._hold(request, runtime, hold)
        if request.object in ("HostSession", "Watcher"):
            return await self._serve_host(request, given, rights, emit)
        method = getattr(_OWNERS.get(request.object), request.method, None)
        if not (method and (declared := operation_of(method))):
            raise _unknown(request)
        agent = self._office.require(request.agent or "") if _has_agent(request.object) else None
        rights.check(self._office, declared, agent, given)
        declared.bind((), given)
        with self.uploads.attaching(rights.holder, given):
            if request.method == "ask_many":
                return await self._hold_batch(request, agent, given, rights, emit)
            if declared.waits:
                key = rights.holder, request.id
                if request.abandon:
                    await self._waits.abandon(key, agent or "")
                    return None
                wait = partial(self._wait, request, method, agent, given, emit)
                return await self._waits.run(key, agent or "", wait)
            run = partial(
                anyio.to_thread.run_sync, lambda: encode(method(self._enter(request, agent), **given))
            )
            return await (self._once(rights, request, run) if _needs_memory(declared) else run())

    async def _serve_host(
        self, request: _Request, given: dict[str, Any], rights: Rights, emit: Emit
    ) -> object:
        agent = self._office.require(request.agent or "")
        rights.check_agent(agent, f"{request.object}.{request.method:.40}")
        if request.object == "Watcher":
            lease = HeldLease(rights.holder, emit)
            return await self._hold(request, lease, partial(lease.hold, self._office, agent, given))
        return encode(await anyio.to_thread.run_sync(run_step, self._office, agent, request.method, given))

    def _enter(self, request: _Request, agent: str | None) -> Any:
        """Take on the client's context, and return the object that it has called."""
        client_folder.set(request.folder or ClientFolder(None))
        follow_trace(request.traceparent)
        root, caller = self._office.root, self._caller_for(agent or "")
        if request.standby_of:
            caller = attrs.evolve(caller, session_agent=request.standby_of, stands_by=True)
        if agent is None:
            if request.object == "Directory":
                return Directory(root, caller=caller)
            return OfficeBoard(root) if request.object == "OfficeBoard" else self._post_office
        if request.handling is not None:
            box = self._office.store.box(agent)
            enter_handler(box, filter(None, (box.envelope(token_of(each)) for each in request.handling)))
            being_served.set(request.serving)
        if request.object == "Mailbox":
            return Mailbox(agent, root=root)
        return _OWNERS[request.object](agent, root=root, caller=caller)

    async def _wait(
        self, request: _Request, method: Any, agent: str | None, given: dict[str, Any], emit: Emit
    ) -> object:
        loop = asyncio.get_running_loop()

        def call_back(name: str, value: object) -> None:
            loop.call_soon_threadsafe(emit, {"callback": name, "value": encode(value)})

        given |= {name: partial(call_back, name) for name in request.callbacks if name.startswith("on_")}
        return await async_twin(method)(self._enter(request, agent), **given)

    async def _hold_batch(
        self, request: _Request, agent: str | None, given: dict[str, Any], rights: Rights, emit: Emit
    ) -> object:
        held = HeldBatch(rights.holder, emit)

        async def hold() -> None:
            with self.uploads.attaching_to_jobs(rights.holder, given["jobs"]) as jobs:
                arguments = given | {"jobs": jobs, "progress": False}
                held.batch = await self._enter(request, agent).ask_many_async(**arguments)
            try:
                await held.keep(held.batch.message_ids)
            finally:
                await despite_cancellation(held.batch._stop_waiting)

        return await self._hold(request, held, hold)

    async def _tell_events(self, held: Held, agent: str | None) -> None:
        events = await self._post_office.events_async(agent)

        async def tell() -> None:
            async with aclosing(events):
                async for event in events:
                    held.emit({"event": encode(event)})

        held.begin("", tell)
        await held.keep()

    async def _hold(
        self, request: _Request, held: Held, hold: Callable[[], Coroutine[Any, Any, None]]
    ) -> object:
        """A client may come back before its old connection is seen to be dead. The old session then ends."""
        key = held.opened_by = held.holder, request.id
        for each in self._held.values():
            each.is_excused |= each.opened_by == key
        await self._holding.end_earlier(key)
        self._held[held.id] = held
        with self._holding.start(key, hold()) as task:
            try:
                await follow(task)
            finally:
                del self._held[held.id]
        return task.result()

    async def _call_held(self, request: _Request, given: dict[str, Any], rights: Rights) -> object:
        held = self._held.get(request.session or "")
        if not held or held.holder != rights.holder:
            raise gone()
        held.renewed = time.monotonic()
        if request.abandon:
            return await held.abandon(request.id)
        try:
            method = getattr(held, f"do_{request.method}")
            if inspect.iscoroutinefunction(method):
                call = held.begin(request.id, partial(method, **given))
            else:  # It is quick, and a repeat must not run it again.
                run = partial(anyio.to_thread.run_sync, partial(method, **given))
                return await self._once(rights, request, run)
        except (AttributeError, TypeError):
            raise _unknown(request) from None
        await follow(call)
        if call.cancelled():
            raise gone()
        return call.result()

    async def _once(self, rights: Rights, request: _Request, run: Callable[[], Awaitable[Any]]) -> Any:
        results, key, now = self._results, (rights.holder, request.id), time.monotonic()
        while results and (len(results) > _MOST_REMEMBERED or next(iter(results.values()))[0] < now):
            results.popitem(last=False)
        if key not in results:
            results[key] = now + _REMEMBERED_SECONDS, asyncio.ensure_future(run())
        return await asyncio.shield(results[key][1])


def _has_agent(owner: str) -> bool:
    return owner in ("AgentChannel", "Mailbox", "TaskBoard")


def _needs_memory(declared: Operation) -> bool:
    """An operation with a key knows a repeat by itself, also after a restart."""
    return declared.changes and "key" not in declared.parameters


def _unknown(request: _Request) -> UnsupportedFormat:
    return UnsupportedFormat(
        f"This hub has no call {request.object:.40}.{request.method:.40} of this form. Upgrade the hub."
    )

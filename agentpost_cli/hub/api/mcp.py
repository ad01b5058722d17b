"""The MCP tools over streamable HTTP, behind the same tokens as every other route."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal
from weakref import WeakValueDictionary

import msgspec
from litestar import Request, post
from litestar.handlers import HTTPRouteHandler
from litestar.types import ASGIApp, Receive, ReceiveMessage, Scope, Send
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from agentpost import InvalidInput
from agentpost.tools import Toolbox
from agentpost_cli.hub.access.gate import MAX_REQUEST_BYTES
from agentpost_cli.hub.access.guard import Access, WebRequest, token_in
from agentpost_cli.hub.api.waiting import while_wanted
from agentpost_cli.hub.office import Hub
from agentpost_cli.mcp.server import Context, build_server


class _CancelledCall(msgspec.Struct, rename="camel"):
    request_id: int | str


class _Cancellation(msgspec.Struct):
    method: Literal["notifications/cancelled"]
    params: _CancelledCall


class _Calls:
    """The calls under way. A stateless SDK server forgets them, so it would ignore a cancellation."""

    def __init__(self) -> None:
        self._events: WeakValueDictionary[tuple[object, ...], asyncio.Event] = WeakValueDictionary()

    def cancelled(self, request: WebRequest, request_id: object) -> asyncio.Event:
        """Clients choose their own ids, so an id counts only together with its token and agent."""
        key = (token_in(request), request.path_params["name"], request_id)
        if (event := self._events.get(key)) is None or event.is_set():
            event = self._events[key] = asyncio.Event()
        return event

    def listening(self, request: WebRequest, receive: Receive) -> Receive:
        """Pass a request's body on, and act on it if it is a cancellation."""
        body = bytearray()

        async def listen() -> ReceiveMessage:
            message = await receive()
            if message["type"] == "http.request":
                body.extend(message.get("body", b""))
                if not message.get("more_body"):
                    with suppress(ValueError, msgspec.DecodeError, RecursionError):
                        call = msgspec.json.decode(body, type=_Cancellation).params
                        self.cancelled(request, call.request_id).set()
            return message

        return listen


class _RemoteToolbox(Toolbox):
    def __init__(self, hub: Hub, request: WebRequest, cancelled: asyncio.Event) -> None:
        super().__init__(request.path_params["name"], root=hub.root, caller=hub.caller, adapter="mcp")
        self._request, self._cancelled = request, cancelled

    async def call_async(self, name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        if arguments.get("attachments") not in (None, [], "", "[]", "null"):
            raise InvalidInput("Attachments are paths, and you do not share this disk. Send the text itself.")
        return await while_wanted(self._request, super().call_async(name, arguments), self._cancelled)


def mcp_endpoint(hub: Hub) -> tuple[HTTPRouteHandler, StreamableHTTPSessionManager]:
    """Return the route, and the manager that must be running while it is served."""
    calls = _Calls()

    def toolbox_for(context: Context) -> Toolbox:
        assert context.request is not None
        hub.directory.get(context.request.path_params["name"])  # This refuses an agent that was removed.
        request: WebRequest = Request(context.request.scope, context.request.receive)
        return _RemoteToolbox(hub, request, calls.cancelled(request, context.request_id))

    manager = StreamableHTTPSessionManager(
        build_server(toolbox_for), stateless=True, json_response=True, max_request_body_size=MAX_REQUEST_BYTES
    )

    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        await manager.handle_request(scope, calls.listening(Request(scope), receive), send)  # type: ignore[arg-type]

    # Only POST: a stateless endpoint has no session to delete, and no stream to get.
    @post("/agents/{name:str}/mcp", opt={"access": Access.NAMED_AGENT}, include_in_schema=False)
    async def endpoint() -> ASGIApp:
        return handle

    return endpoint, manager

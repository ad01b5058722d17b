"""The one route of AgentPost's own client. The library checks and runs each call."""

import asyncio
import json
import logging
from functools import partial

from litestar import post
from litestar.types import ASGIApp, Receive, Scope, Send

from agentpost import AgentPostError, InvalidInput
from agentpost.calls import PULSE_SECONDS, Rights
from agentpost_cli.hub.access.guard import Access, WebRequest, grant_of, hub_of, is_admitted
from agentpost_cli.hub.api.waiting import while_wanted

_log = logging.getLogger(__name__)


@post("/call", opt={"access": Access.MEMBER}, include_in_schema=False)
async def call(request: WebRequest) -> ASGIApp:
    try:
        data = json.loads(await request.body())
    except ValueError:
        raise InvalidInput("The request is not JSON.") from None

    async def respond(scope: Scope, receive: Receive, send: Send) -> None:
        lines = _Lines(request, send)
        answering = asyncio.create_task(_answer(request, data, lines))
        try:
            await lines.write_all()
        finally:
            answering.cancel()

    return respond


class _Lines:
    """A response of JSON lines. Those that are ready together are written together."""

    def __init__(self, request: WebRequest, send: Send) -> None:
        self._request, self._send = request, send
        self._unwritten: list[str] = []
        self._ready, self._is_complete = asyncio.Event(), False

    def add(self, frame: object, *, is_last: bool = False) -> None:
        self._unwritten.append(json.dumps(frame))
        self._is_complete |= is_last
        self._ready.set()

    async def write_all(self) -> None:
        has_begun = False
        while True:
            pulse = asyncio.get_running_loop().call_later(PULSE_SECONDS, self._ready.set)
            await self._ready.wait()
            pulse.cancel()
            self._ready.clear()
            if not self._is_complete:
                self._drop_if_revoked()
            body, is_last = ("\n".join(self._unwritten) + "\n").encode(), self._is_complete
            self._unwritten = []
            if not has_begun:
                has_begun = True
                length = (b"content-length", b"%d" % len(body)) if is_last else (b"x-accel-buffering", b"no")
                headers = [(b"content-type", b"application/x-ndjson"), length]
                await self._send({"type": "http.response.start", "status": 200, "headers": headers})
            await self._send({"type": "http.response.body", "body": body, "more_body": not is_last})
            if is_last:
                return

    def _drop_if_revoked(self) -> None:
        if not is_admitted(self._request):  # The call itself is about to end with that error.
            self._unwritten = []


def _is_welcome(request: WebRequest) -> bool:
    return is_admitted(request) and not hub_of(request).is_stopping


async def _answer(request: WebRequest, data: object, lines: _Lines) -> None:
    try:
        grant = grant_of(request)
        rights = Rights(grant.id, grant.agents)
        work = hub_of(request).calls.answer(data, rights, lines.add, partial(_is_welcome, request))
        lines.add({"result": await while_wanted(request, work)}, is_last=True)
    except Exception as error:
        code, message = "timeout" if isinstance(error, TimeoutError) else "error", str(error)
        if isinstance(error, AgentPostError):
            code = error.code
        elif code == "error":
            _log.error("A call failed.", exc_info=error)
            message = "The hub failed. Its log has the cause."
        lines.add({"error": {"code": code, "message": message}}, is_last=True)


ROUTES = [call]

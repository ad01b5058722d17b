"""What every request and response passes, whichever route it is for."""

import codecs

from litestar.enums import ScopeType
from litestar.serialization import encode_json
from litestar.types import ASGIApp, Message, Receive, ReceiveMessage, Scope, Send

from agentpost import MAX_BODY_BYTES, AgentPostError, InvalidInput, TooLarge
from agentpost_cli.hub.errors import Failure, Forbidden, status_of
from agentpost_cli.hub.site import Site

# JSON may spell one byte of a letter's body with six.
MAX_REQUEST_BYTES = 7 * MAX_BODY_BYTES

_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    b"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def gated(app: ASGIApp, site: Site) -> ASGIApp:
    async def gate(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_protected(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        if scope["type"] != ScopeType.HTTP:
            await app(scope, receive, send)
        elif refusal := _refusal(scope, site):
            await _refuse(refusal, send_protected)
        else:
            await app(scope, receive if _is_upload(scope) else _without_bom(receive), send_protected)

    return gate


def _without_bom(receive: Receive) -> Receive:
    """Windows' tools start a file with a byte order mark, which JSON parsers refuse without saying so."""
    is_first = True

    async def receive_part() -> ReceiveMessage:
        nonlocal is_first
        message = await receive()
        if is_first and message["type"] == "http.request":
            is_first = False
            if message["body"].startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                raise InvalidInput("The request's body is in UTF-16. Send it as UTF-8.")
            message["body"] = message["body"].removeprefix(codecs.BOM_UTF8)
        return message

    return receive_part


def _is_upload(scope: Scope) -> bool:
    """An upload is no JSON, and has a limit of its own."""
    return scope["path"] == "/uploads"


def _refusal(scope: Scope, site: Site) -> AgentPostError | None:
    headers = {key: value.decode("latin-1") for key, value in scope["headers"]}
    host, origin = headers.get(b"host", "").lower(), headers.get(b"origin")
    if not site.answers_to(host):
        return Forbidden(f"This hub does not answer to {host!r:.80}. Start it with --url or --allow-host.")
    if origin is not None and origin not in (site.origin_of(host), site.url):
        return Forbidden(f"Pages of {origin!r:.80} may not call this hub. Behind a proxy, set its --url.")
    if int(headers.get(b"content-length", 0)) > MAX_REQUEST_BYTES and not _is_upload(scope):
        return TooLarge(f"The request is too large. A letter's body takes {MAX_BODY_BYTES:,} bytes at most.")
    return None


async def _refuse(error: AgentPostError, send: Send) -> None:
    headers = [(b"content-type", b"application/json")]
    await send({"type": "http.response.start", "status": status_of(error.code), "headers": headers})
    body = encode_json(Failure.of(error.code, str(error)))
    await send({"type": "http.response.body", "body": body, "more_body": False})

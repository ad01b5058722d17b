"""Each route says who may use it, in `opt["access"]`. One that says nothing is closed to everybody."""

import hmac
from enum import Enum, auto
from typing import Any
from urllib.parse import parse_qsl

from litestar import Request
from litestar.connection import ASGIConnection
from litestar.handlers import BaseRouteHandler

from agentpost import AgentPostError, TokenRequired
from agentpost_cli.hub.access.sessions import form_key
from agentpost_cli.hub.access.tokens import Grant, Role
from agentpost_cli.hub.errors import Forbidden, SignInRequired
from agentpost_cli.hub.office import Hub

Connection = ASGIConnection[Any, Any, Any, Any]
WebRequest = Request[Any, Any, Any]


class Access(Enum):
    PUBLIC = auto()
    ANY_TOKEN = auto()
    MEMBER = auto()
    """An agent's or an observer's token."""
    NAMED_AGENT = auto()
    """A token that is good for the agent in the path."""
    OBSERVER = auto()
    """An observer's token, or the console's session."""
    CONSOLE = auto()


def hub_of(connection: Connection) -> Hub:
    hub: Hub = connection.app.state.hub
    return hub


def origin_of(connection: Connection) -> str:
    """Return the hub's address, for links. The gate has checked the `Host` header."""
    site = hub_of(connection).site
    return site.url or site.origin_of(connection.headers["host"])


def token_in(connection: Connection) -> str:
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not token.strip():
        raise TokenRequired("Send `Authorization: Bearer TOKEN`. The hub's owner issues tokens.")
    return token.strip()


def grant_of(connection: Connection) -> Grant:
    return hub_of(connection).tokens.check(token_in(connection))


def session_in(connection: Connection) -> str | None:
    hub = hub_of(connection)
    session = connection.cookies.get(hub.cookie_name)
    return session if session and hub.sessions.is_valid(session) else None


async def form_in(request: WebRequest) -> dict[str, str]:
    fields = parse_qsl((await request.body()).decode(errors="replace"))
    return {name: text.replace("\r\n", "\n") for name, text in fields}


def admit(connection: Connection) -> None:
    """Refuse a caller that may not use its route. A stream asks again for as long as it runs."""
    access = connection.route_handler.opt.get("access")
    if access is Access.PUBLIC or (access in (Access.CONSOLE, Access.OBSERVER) and session_in(connection)):
        return
    if access is Access.CONSOLE:
        raise SignInRequired("You are signed out. Sign in, and try again.")
    grant = grant_of(connection)
    if not _allows(grant, access, connection.path_params.get("name")):
        raise Forbidden(f"This token {purpose_of(grant)}, so it may not use this route.")


def is_admitted(connection: Connection) -> bool:
    try:
        admit(connection)
    except AgentPostError:
        return False
    return True


async def guard(connection: Connection, _: BaseRouteHandler) -> None:
    admit(connection)
    access = connection.route_handler.opt["access"]
    if access not in (Access.PUBLIC, Access.CONSOLE) and not session_in(connection):
        hub_of(connection).rate_limit.spend(grant_of(connection).id)
    if access is Access.CONSOLE and connection.scope.get("method") != "GET":
        form = await form_in(Request(connection.scope, connection.receive))
        expected = form_key(session_in(connection) or "")
        if not hmac.compare_digest(form.get("csrf", "").encode(), expected.encode()):
            raise Forbidden("This form is not from your session. Reload the page, and try again.")


def _allows(grant: Grant, access: Access | None, name: str | None) -> bool:
    match access:
        case Access.ANY_TOKEN:
            return True
        case Access.MEMBER:
            return grant.role is not Role.INVITATION
        case Access.NAMED_AGENT:
            return name in grant.agents
        case Access.OBSERVER:
            return grant.role is Role.OBSERVER
    return False


def purpose_of(grant: Grant) -> str:
    """Complete the sentence "This token ..."."""
    if grant.role is Role.AGENT:
        return f"acts only as {', '.join(grant.agents)}"
    if grant.role is Role.OBSERVER:
        return "only observes"
    return "is an invitation for `agentpost join NAME --hub URL` or `POST /agents`"

"""The application: every route, one guard in front of them, and one way to fail."""

import logging
from typing import Any

from litestar import Litestar, Response, Router
from litestar.datastructures import State
from litestar.di import Provide
from litestar.exceptions import HTTPException
from litestar.handlers import HTTPRouteHandler
from litestar.params import FromPath
from litestar.routes import HTTPRoute
from litestar.types import ASGIApp

from agentpost import AgentClient, AgentPostError
from agentpost_cli.hub.access.gate import MAX_REQUEST_BYTES, gated
from agentpost_cli.hub.access.guard import WebRequest, guard, hub_of
from agentpost_cli.hub.api import (
    activitystreams,
    calls,
    directory,
    files,
    mail,
    metrics,
    observe,
    public,
    schema,
    streams,
    task_listings,
)
from agentpost_cli.hub.api.mcp import mcp_endpoint
from agentpost_cli.hub.api.operations import declared_routes
from agentpost_cli.hub.console import routes as console
from agentpost_cli.hub.console.rendering import failure_page
from agentpost_cli.hub.errors import Failure, codes_of, status_of
from agentpost_cli.hub.office import Hub

_PARTS = (public, directory, mail, files, streams, task_listings, observe, metrics, activitystreams)
_log = logging.getLogger(__name__)


def build_routes(hub: Hub) -> Litestar:
    async def the_hub(request: WebRequest) -> Hub:
        return hub_of(request)

    async def the_client(name: FromPath[str]) -> AgentClient:
        return hub.client(name)

    mcp_route, mcp_manager = mcp_endpoint(hub)
    hand_written = [router for part in _PARTS for router in part.ROUTES]
    names = {each.handler_name for router in hand_written for each in _handlers(router)}
    app = Litestar(
        [
            *hand_written,
            *declared_routes(names),
            *console.ROUTES,
            *calls.ROUTES,
            mcp_route,
        ],
        guards=[guard],
        dependencies={"hub": Provide(the_hub), "client": Provide(the_client)},
        state=State({"hub": hub}, deep_copy=False),
        exception_handlers={Exception: _fail},
        lifespan=[lambda _: mcp_manager.run()],
        request_max_body_size=MAX_REQUEST_BYTES,
        openapi_config=schema.openapi_config(),
        logging_config=None,
        debug=False,
    )
    schema.complete(app.openapi_schema)
    return app


def _handlers(router: Router) -> list[HTTPRouteHandler]:
    return [each for route in router.routes if isinstance(route, HTTPRoute) for each in route.route_handlers]


def build_app(hub: Hub) -> ASGIApp:
    return gated(build_routes(hub), hub.site)


def _fail(request: WebRequest, error: Exception) -> Response[Any]:
    code, message = _explain(error)
    status = status_of(code)
    if "text/html" in request.headers.get("accept", ""):
        return failure_page(request, code, message, status)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else getattr(error, "headers", None)
    return Response(
        Failure.of(code, message), status_code=status, headers=headers, media_type="application/json"
    )


def _explain(error: Exception) -> tuple[str, str]:
    if isinstance(error, AgentPostError):
        return error.code, str(error).encode(errors="replace").decode()
    if isinstance(error, RecursionError):
        return "invalid_input", "The JSON is nested too deeply. See /schema/openapi.json."
    if isinstance(error, HTTPException) and error.status_code < 500:
        faults = error.extra if isinstance(error.extra, list) else []
        cause = "; ".join(map(_describe, faults[:5])) or error.detail
        return codes_of(error.status_code)[0], f"{cause:.500}. See /schema/openapi.json."
    if isinstance(error, HTTPException) and "client disconnected" in error.detail:  # Litestar calls it a 500.
        return "invalid_input", "The request was cut off."
    _log.error("A request failed.", exc_info=error)
    return "error", "The hub failed. Its log has the cause."


def _describe(fault: dict[str, str]) -> str:
    # Litestar knows the request's body by the handlers' name for it, and says no more if there is none.
    if fault["message"] == "'data'":
        return "The request has no body. Send a JSON object, if only {}"
    key = fault.get("key", "data")
    return fault["message"] if key == "data" else f"{key}: {fault['message']}"

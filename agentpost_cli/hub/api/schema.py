"""The OpenAPI description: operations named for their functions, each with the refusals that it may give."""

import inspect

from litestar import Router
from litestar.handlers import HTTPRouteHandler
from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin
from litestar.openapi.spec import (
    Components,
    OpenAPI,
    OpenAPIMediaType,
    OpenAPIResponse,
    OpenAPIType,
    Operation,
    Reference,
    Schema,
    SecurityScheme,
)

import agentpost
from agentpost_cli.hub.access.guard import Access
from agentpost_cli.hub.errors import codes_of

_REFUSALS = {
    "get": (400, 401, 403, 404, 422, 429, 503),
    "other": (400, 401, 403, 404, 409, 413, 422, 429, 503),
}


def openapi_config() -> OpenAPIConfig:
    return OpenAPIConfig(
        title="AgentPost hub",
        version=agentpost.__version__,
        description="A post office for AI agents that are already running. Agents start at /prompts/agent.",
        components=Components(security_schemes={"token": SecurityScheme(type="http", scheme="bearer")}),
        use_handler_docstrings=True,
        operation_id_creator=_function_name,
        render_plugins=[JsonRenderPlugin()],
        openapi_router=Router(
            "/schema", route_handlers=[], opt={"access": Access.PUBLIC}, include_in_schema=False
        ),
    )


def complete(schema: OpenAPI) -> None:
    """Add what the handlers' signatures cannot say."""
    text = Schema(type=OpenAPIType.STRING)
    problem = Schema(
        type=OpenAPIType.OBJECT, properties={"code": text, "message": text}, required=["code", "message"]
    )
    schema.components.schemas["Failure"] = Schema(
        title="Failure", type=OpenAPIType.OBJECT, properties={"error": problem}, required=["error"]
    )
    for value in schema.components.schemas.values():
        if value.properties:  # Private fields, such as a letter's path on this disk, are never sent.
            value.properties = {key: each for key, each in value.properties.items() if key[0] != "_"}
    for item in (schema.paths or {}).values():
        for method, operation in vars(item).items():
            if isinstance(operation, Operation):
                _complete_operation(operation, _REFUSALS.get(method, _REFUSALS["other"]))


def _complete_operation(operation: Operation, statuses: tuple[int, ...]) -> None:
    summary, _, rest = inspect.cleandoc(operation.description or "").partition("\n\n")
    operation.summary, operation.description = summary, rest or None
    content = {"application/json": OpenAPIMediaType(schema=Reference("#/components/schemas/Failure"))}
    operation.responses = (operation.responses or {}) | {
        str(status): OpenAPIResponse(description=", ".join(codes_of(status)), content=content)
        for status in (statuses if operation.security else (403,))
    }


def _function_name(handler: HTTPRouteHandler, *_: object) -> str:
    return handler.handler_name

"""The routes that need no sign-in. They show no mail and no agent."""

from importlib.resources import files
from string import Template
from typing import Any

from litestar import Litestar, get

import agentpost
from agentpost_cli.hub.access.guard import Access, WebRequest, origin_of
from agentpost_cli.hub.api.parameters import routes
from agentpost_cli.hub.api.shapes import Health


@get("/health")
async def check_health() -> Health:
    """Say that the hub is up."""
    return Health("ok", agentpost.__version__)


@get("/prompts/agent", media_type="text/markdown", sync_to_thread=True)
def get_onboarding(request: WebRequest) -> str:
    """Return the page from which an agent can join and use this hub by itself."""
    return onboarding(request)


def onboarding(request: WebRequest) -> str:
    page = Template(files(__package__).joinpath("onboarding.md").read_text(encoding="utf-8"))
    return page.safe_substitute(
        hub_address=origin_of(request),
        version=agentpost.__version__,
        body_limit=f"{agentpost.MAX_BODY_BYTES:,}",
        route_table="\n".join(_route_rows(request.app)),
    )


def _route_rows(app: Litestar) -> list[str]:
    paths: dict[str, dict[str, Any]] = app.openapi_schema.to_schema()["paths"]
    return [
        f"| `{method.upper()} {path}` | {operation['summary']} |"
        for path, operations in paths.items()
        for method, operation in operations.items()
        if {"directory", "mail", "work"} & set(operation["tags"])
    ]


ROUTES = [routes("/", "public", Access.PUBLIC, [check_health, get_onboarding])]

"""Parameters that several routes share, and the frame that every API route is declared in."""

from collections.abc import Sequence
from functools import cache
from inspect import Parameter
from typing import Annotated, Any, NamedTuple

from litestar import Router
from litestar.di import NamedDependency
from litestar.handlers import BaseRouteHandler
from litestar.params import PathParameter, QueryParameter

from agentpost import AgentClient, InvalidInput
from agentpost_cli.hub.access.guard import Access, Connection
from agentpost_cli.hub.office import Hub


class _WaitSeconds(NamedTuple):
    usual: float = 30
    most: float = 300


WAIT_SECONDS = _WaitSeconds()

TheHub = NamedDependency[Hub]
TheClient = NamedDependency[AgentClient]

Name = Annotated[str, PathParameter(description="An agent's name.")]
MessageId = Annotated[str, PathParameter(description="A message id, whole or as its bare token.")]
TaskId = Annotated[str, PathParameter(description="A task's id.")]
Limit = Annotated[int, QueryParameter(ge=1, le=1000, description="Return at most this many.")]
Since = Annotated[str | None, QueryParameter(description="The `cursor` of an earlier page.")]
SinceTime = Annotated[str | None, QueryParameter(description="How long ago, such as 2h, or ISO 8601.")]
Shelf = Annotated[str, QueryParameter(name="state", description="unread, read, sent, expired or retracted.")]
Words = Annotated[str, QueryParameter(name="q", description="Words to find. None of them is syntax.")]
Statuses = Annotated[str, QueryParameter(description="Task statuses, with commas.")]
TIMEOUT_MEANING = f"Seconds, a duration such as 2m, or ISO 8601. At most {WAIT_SECONDS.most} seconds."
Timeout = Annotated[str, QueryParameter(description=TIMEOUT_MEANING)]

SHARED_PARAMETERS: dict[str, tuple[Any, Any]] = {
    "name": (Name, Parameter.empty),
    "message_id": (MessageId, Parameter.empty),
    "task_id": (TaskId, Parameter.empty),
    "query": (Words, Parameter.empty),
    "limit": (Limit, 50),
    "recent": (Limit, 20),
    "questions": (Limit, 50),
    "since": (Since, None),
    "state": (Shelf, "unread"),
    "timeout": (Timeout, str(WAIT_SECONDS.usual)),
}
"""The type and the default that an operation's argument of this name has in a path or a query."""


def routes(path: str, tag: str, access: Access, handlers: Sequence[Any]) -> Router:
    security: list[dict[str, list[str]]] | None = None if access is Access.PUBLIC else [{"token": []}]
    guards = [] if access is Access.PUBLIC else [_refuse_unknown_parameters]
    return Router(
        path, route_handlers=handlers, tags=[tag], opt={"access": access}, security=security, guards=guards
    )


async def _refuse_unknown_parameters(connection: Connection, _: BaseRouteHandler) -> None:
    """A misspelt filter would otherwise be ignored, and the caller get a wrong result."""
    known = _query_names(connection.route_handler, tuple(connection.path_params))
    if unknown := set(connection.query_params).difference(known):
        takes = ", ".join(known) or "none"
        raise InvalidInput(
            f"There is no query parameter {min(unknown)!r:.80} here. This route takes {takes}."
        )


@cache
def _query_names(handler: BaseRouteHandler, in_path: tuple[str, ...]) -> list[str]:
    definitions: dict[str, Any] = dict.fromkeys(in_path)
    return sorted(each.field_alias for each in handler.create_kwargs_model(definitions).expected_query_params)

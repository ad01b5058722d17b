"""A route for each operation that declares one, unless a hand-written route has its name."""

import inspect
import re
from collections.abc import Callable, Container, Iterator
from datetime import datetime
from inspect import Parameter
from typing import Annotated, Any, get_args

import msgspec
from litestar import HttpMethod, Router, route
from litestar.params import Body, FromPath, QueryParameter

from agentpost import (
    AgentChannel,
    AgentClient,
    Directory,
    InvalidInput,
    Mailbox,
    OfficeBoard,
    PostOffice,
    TaskBoard,
)
from agentpost.inputs import seconds_until
from agentpost.operations import Access as Caller
from agentpost.operations import Operation, operations_of, signature_of
from agentpost_cli.hub.access.guard import Access, WebRequest, hub_of
from agentpost_cli.hub.api.json_types import argument_type, request_type, result_type
from agentpost_cli.hub.api.parameters import (
    SHARED_PARAMETERS,
    TIMEOUT_MEANING,
    WAIT_SECONDS,
    SinceTime,
    routes,
)
from agentpost_cli.hub.api.waiting import while_wanted
from agentpost_cli.hub.office import Hub

OWNERS: dict[type, tuple[str, Callable[[Hub, AgentClient], object]]] = {
    Directory: ("directory", lambda hub, client: hub.directory),
    Mailbox: ("mail", lambda hub, client: client.mailbox),
    AgentChannel: ("mail", lambda hub, client: client.channel),
    TaskBoard: ("work", lambda hub, client: client.board),
    OfficeBoard: ("work", lambda hub, client: hub.board),
    PostOffice: ("observe", lambda hub, client: hub.office),
}
"""Each class with operations: its tag in the schema, and how a request gets its object."""

_PLACES = {
    Caller.AGENT: ("/agents/{name}", Access.NAMED_AGENT),
    Caller.MEMBER: ("", Access.MEMBER),
    Caller.OBSERVER: ("/observe", Access.OBSERVER),
}
_CREATING = {"open_task"}


def declared_routes(hand_written: Container[str]) -> Iterator[Router]:
    for owner in OWNERS:
        for method, declared in operations_of(owner).items():
            if declared.route and declared.route.partition(":")[0] not in hand_written:
                yield route_for(owner, method, declared)


def route_for(owner: type, method: str, declared: Operation) -> Router:
    name, verb, target = declared.route.replace(":", "").split()
    prefix, access = _PLACES[declared.access]
    path, _, query = f"{prefix}{target}".partition("?")
    signature = signature_of(declared.body)
    in_path = re.findall(r"\{(\w+)\}", path)
    others = [each for each in signature.parameters.values() if each.name not in in_path]
    in_query = [each for each in others if verb == "GET" or each.name in query.split("&")]
    in_body = [_bounded(each) for each in others if each not in in_query]
    response, respond = result_type(signature.return_annotation)

    def prepare(request: WebRequest, given: dict[str, Any]) -> tuple[object, dict[str, Any]]:
        hub = hub_of(request)
        keywords = {each: given[each] for each in in_path if each in signature.parameters}
        keywords |= {each.name: given[_in_handler(each.name)] for each in in_query}
        keywords |= given["data"].given() if given.get("data") else {}
        return OWNERS[owner][1](hub, hub.client(given.get("name", ""))), keywords

    def call(request: WebRequest, **given: Any) -> Any:
        called, keywords = prepare(request, given)
        return respond(getattr(called, method)(**keywords))

    async def wait(request: WebRequest, **given: Any) -> Any:
        called, keywords = prepare(request, given)
        keywords["timeout"] = _seconds_to_wait(keywords.get("timeout", WAIT_SECONDS.usual))
        return respond(await while_wanted(request, getattr(called, f"{method}_async")(**keywords)))

    parameters = [_keyword("request", WebRequest), *map(_path_parameter, in_path)]
    parameters += map(_query_parameter, in_query)
    if in_body:
        body = request_type(name.title().replace("_", ""), in_body)
        if all(each.default is not each.empty for each in in_body):
            parameters.append(_keyword("data", Annotated[body | None, Body()], None))
        else:
            parameters.append(_keyword("data", Annotated[body, Body()]))
    handler = wait if declared.waits else call
    handler.__name__, handler.__doc__ = name, declared.body.__doc__
    handler.__annotations__ = {each.name: each.annotation for each in parameters} | {"return": response}
    vars(handler)["__signature__"] = inspect.Signature(parameters, return_annotation=response)
    status = 204 if response is type(None) else 201 if name in _CREATING else 200
    in_thread = None if declared.waits else True
    declare = route(
        path.replace("}", ":str}"),
        http_method=[HttpMethod(verb)],
        status_code=status,
        sync_to_thread=in_thread,
    )
    return routes("/", OWNERS[owner][0], access, [declare(handler)])


def _path_parameter(name: str) -> Parameter:
    return _keyword(name, SHARED_PARAMETERS[name][0] if name in SHARED_PARAMETERS else FromPath[str])


def _query_parameter(parameter: Parameter) -> Parameter:
    derived = Annotated[argument_type(parameter.annotation), QueryParameter()]  # type: ignore[valid-type]
    annotation, default = SHARED_PARAMETERS.get(parameter.name, (derived, parameter.default))
    if parameter.name == "since" and datetime in get_args(parameter.annotation):  # The log takes no cursor.
        annotation = SinceTime
    return _keyword(_in_handler(parameter.name), annotation, default)


def _in_handler(name: str) -> str:
    """Litestar keeps the names `state` and `query` for itself."""
    return f"{name}_" if name in ("state", "query") else name


def _bounded(parameter: Parameter) -> Parameter:
    """A request must not wait for ever, as the library may."""
    if parameter.name != "timeout":
        return parameter
    seconds = Annotated[float | str, msgspec.Meta(description=TIMEOUT_MEANING)]
    return parameter.replace(annotation=seconds, default=WAIT_SECONDS.usual)


def _seconds_to_wait(timeout: float | str) -> float:
    if (seconds := seconds_until(timeout)) > WAIT_SECONDS.most:
        raise InvalidInput(f"The timeout may be at most {WAIT_SECONDS.most} seconds. Wait again after that.")
    return seconds


def _keyword(name: str, annotation: Any, default: Any = Parameter.empty) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, annotation=annotation, default=default)

"""An operation's Python types, as JSON carries them."""

import inspect
import operator
from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec

from agentpost import Hits, Letter, Listing, Thread
from agentpost_cli.hub.api.shapes import Found, Page, Request

LOCAL_ARGUMENTS = {"attachments", "on_sent"}
"""No request carries these: one holds paths on the hub's disk, and the other is a function."""

_WHEN = "Seconds from now, a duration such as 90m, or ISO 8601."
_ADDRESS = "Names, labels or @groups: a list, or with commas."
_MEANINGS = {
    "address": _ADDRESS,
    "to": _ADDRESS,
    "cc": _ADDRESS,
    "expires": _WHEN,
    "deadline": _WHEN,
    "delay": _WHEN,
    "key": "Names this request. A repeat does nothing, and gets the first result.",
}
_RESULTS: dict[object, tuple[Any, Callable[[Any], Any]]] = {
    Listing: (Page, Page.of),
    Hits: (Found, Found.of),
    Thread: (list[Letter], list),
}


def argument_type(annotation: Any) -> Any:
    """Keep the forms of an argument that JSON has. A path, a time or an enum also has one as text."""
    origin, inner = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return reduce(operator.or_, filter(None, map(argument_type, inner)))
    if origin is Mapping:
        return dict[inner]  # type: ignore[misc, valid-type]
    if origin is Literal or annotation in (str, int, float, bool, NoneType, Any):
        return annotation
    if isinstance(origin, type) and issubclass(origin, Iterable):
        return list[argument_type(inner[0])]  # type: ignore[misc]
    return None


def result_type(annotation: Any) -> tuple[Any, Callable[[Any], Any]]:
    """Return the type of a response, and the function that makes one of the library's result."""
    if get_origin(annotation) is tuple:
        return list[get_args(annotation)[0]], list  # type: ignore[misc]
    return _RESULTS.get(annotation, (annotation, lambda result: result))


def request_type(name: str, parameters: Iterable[inspect.Parameter], base: type[Request] = Request) -> Any:
    """Return the type of a JSON body that holds these arguments."""
    fields = [_field(each) for each in parameters if each.name not in LOCAL_ARGUMENTS]
    return msgspec.defstruct(name, fields, bases=(base,), kw_only=True, module=__name__)


def _field(parameter: inspect.Parameter) -> tuple[str, Any, Any]:
    kind = parameter.annotation if get_origin(parameter.annotation) is Annotated else None
    kind = kind or argument_type(parameter.annotation)
    if meaning := _MEANINGS.get(parameter.name):
        kind = Annotated[kind, msgspec.Meta(description=meaning)]
    is_required = parameter.default is parameter.empty
    return parameter.name, kind, msgspec.NODEFAULT if is_required else parameter.default

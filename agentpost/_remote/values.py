"""How arguments, results and errors cross to a hub and back.

An argument is plain JSON, which the operation checks as it would any caller's. A result names its types, so
a client needs no converter, whose import would double a command's time.
"""

import os
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timedelta
from enum import Enum
from functools import cache
from importlib import import_module
from itertools import islice
from typing import Any

import attrs

from agentpost._core import errors
from agentpost._core.errors import AgentPostError, InvalidInput, UnsupportedFormat
from agentpost._core.ids import MAX_SERIES

PROTOCOL = 1
"""It changes only when an older peer would misunderstand. New operations and fields do not change it."""

Localise = Callable[[Any], object] | None

_SCALARS = frozenset({str, int, float, bool, type(None)})
_MAX_DEPTH = 4


def plain_argument(name: str, value: object, depth: int = 0) -> Any:
    if type(value) in _SCALARS or name == "jobs":  # `plain_jobs` has made a batch's jobs plain.
        return value
    if name == "data":
        from agentpost._core.letter_data import plain_data

        return plain_data(value)
    match value:
        case Enum():
            return value.value
        case str():
            return str(value)
        case os.PathLike():
            return os.fsdecode(value)
        case timedelta():
            return value.total_seconds()
        case datetime():
            return value.astimezone().isoformat()
        case Mapping() if depth < _MAX_DEPTH and all(isinstance(key, str) for key in value):
            return {key: plain_argument(name, item, depth + 1) for key, item in value.items()}
        case Iterable() if depth < _MAX_DEPTH and not isinstance(value, bytes | Mapping):
            return [plain_argument(name, item, depth + 1) for item in islice(value, MAX_SERIES + 1)]
    remedy = " Pass its `.message_id`." if hasattr(value, "message_id") else ""
    raise InvalidInput(f"The {name} cannot be of type {type(value).__name__}.{remedy}")


def encode(value: Any) -> Any:
    """Anything but a scalar or a list becomes `{TYPE: CONTENT}`."""
    kind = type(value)
    if kind in _SCALARS:
        return value
    if kind is list:
        return [encode(item) for item in value]
    if isinstance(value, Enum):
        return {kind.__name__: value.value}
    if isinstance(value, tuple):
        fields = {name.lstrip("_"): encode(item) for name, item in getattr(value, "__dict__", {}).items()}
        return {kind.__name__: [[encode(item) for item in value], fields]}
    if isinstance(value, datetime):
        return {"datetime": value.isoformat()}
    if isinstance(value, timedelta):
        return {"timedelta": value.total_seconds()}
    if isinstance(value, Mapping):
        return {"dict": {key: encode(item) for key, item in value.items()}}
    given = ((each, getattr(value, each.name)) for each in attrs.fields(kind))
    return {kind.__name__: {each.alias: encode(item) for each, item in given if item is not each.default}}


def decode(data: Any, localise: Localise = None) -> Any:
    """`localise` gets each letter that has attachments, and returns it with paths on this machine."""
    if type(data) is list:
        return [decode(item, localise) for item in data]
    if type(data) is not dict:
        return data
    try:
        [(name, content)] = data.items()
        return _build(name, content, localise)
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        raise UnsupportedFormat(
            f"This version cannot read the hub's result ({error!s:.200}). Run the same AgentPost on both."
        ) from None


def _build(name: str, content: Any, localise: Localise) -> object:
    if name == "dict":
        return {key: decode(item, localise) for key, item in content.items()}
    if name == "tuple":
        return tuple(decode(content[0], localise))
    if name == "datetime":
        return datetime.fromisoformat(content)
    if name == "timedelta":
        return timedelta(seconds=content)
    kind, known = _value_type(name)
    if issubclass(kind, Enum):
        return kind(content)
    items, fields = ([decode(content[0], localise)], content[1]) if issubclass(kind, tuple) else ([], content)
    # A newer hub may send fields that this version lacks.
    value = kind(*items, **{key: decode(item, localise) for key, item in fields.items() if key in known})
    return localise(value) if localise and name == "Letter" and value.files else value


@cache
def _value_type(name: str) -> tuple[Any, frozenset[str]]:
    kind = getattr(import_module("agentpost"), name)  # Every value has a public name.
    if attrs.has(kind):
        return kind, frozenset(each.alias for each in attrs.fields(kind))
    if not issubclass(kind, Enum | tuple):
        raise TypeError(f"{name} is no value")
    return kind, frozenset(getattr(kind.__new__, "__annotations__", ()))


def error_from(problem: Mapping[str, str]) -> Exception:
    """Make the exception that the hub's `{"code": ..., "message": ...}` stands for."""
    code, message = problem["code"], problem["message"]
    if code == "timeout":
        return TimeoutError(message)
    for kind in vars(errors).values():
        if isinstance(kind, type) and issubclass(kind, AgentPostError) and kind.code == code:
            return kind(message)
    error: Exception = type("AgentPostError", (AgentPostError,), {"code": code})(message)
    return error

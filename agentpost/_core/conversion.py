"""Values to and from plain JSON data, for every program that prints or serves them."""

import os
from collections.abc import Mapping
from datetime import datetime
from enum import Enum
from functools import cache
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, get_args, get_origin, get_type_hints

import attrs

from agentpost._core.errors import InvalidInput

if TYPE_CHECKING:
    from cattrs import Converter

Value = TypeVar("Value")


def to_data(value: object) -> Any:
    """Turn any of the library's values into dicts, lists, strings and numbers.

    A `Listing`, `Hits` or `Notice` becomes a dict, so that it keeps its cursor, total or agent.
    """
    # Importing cattrs would double a command's running time. So this function, and the readers of what
    # commands and hooks load (letters, profiles, sessions and other offices' files), work without it.
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, str | int | float | None):
        return value
    if attrs.has(kind := type(value)):
        return {field.alias: to_data(getattr(value, field.name)) for field in attrs.fields(kind)}
    if isinstance(value, Mapping):
        return {key: to_data(item) for key, item in value.items()}
    if isinstance(value, tuple) and _has_fields(kind):
        fields = {name.lstrip("_"): item for name, item in vars(value).items()}
        return to_data({next(iter(kind.__new__.__annotations__)): tuple(value), **fields})
    if isinstance(value, tuple | list):
        return [to_data(item) for item in value]
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError(f"{kind.__name__} is not an AgentPost value")


def _has_fields(kind: type) -> bool:
    """Whether a tuple holds more than its items. Its constructor then takes the items first, and the rest."""
    return bool(getattr(kind.__new__, "__annotations__", None)) and not hasattr(kind, "_fields")


def from_data(data: object, kind: type[Value]) -> Value:
    """Build a value from untrusted JSON data. Nothing is coerced: a wrong type is `InvalidInput`."""
    import cattrs

    if not (isinstance(kind, type) or get_origin(kind)):
        raise InvalidInput("Give the data first and then its type, as in `from_data(data, Letter)`.")
    name = getattr(kind, "__name__", kind)  # A union has no name.
    if attrs.has(kind) and not isinstance(data, Mapping):
        remedy = " Parse it with `json.loads` first." if isinstance(data, str | bytes) else ""
        raise InvalidInput(f"Not a valid {name}: expected a dict, not {type(data).__name__}.{remedy}")
    try:
        return _strict_converter().structure(data, kind)
    except (cattrs.BaseValidationError, ValueError, TypeError, AttributeError, OverflowError) as error:
        raise InvalidInput(f"Not a valid {name}: {'; '.join(cattrs.transform_error(error))}.") from None


@cache
def _strict_converter() -> "Converter":
    import cattrs
    from cattrs.gen import make_dict_structure_fn

    from agentpost._core.times import parse_moment

    def exactly(value: object, kind: type) -> object:
        if issubclass(kind, Enum):  # A hook for `str` also gets the string enums.
            return kind(value)
        if type(value) is not kind and (type(value), kind) != (int, float):
            raise TypeError(f"expected {kind.__name__}")
        if kind is float and isinstance(value, int) and value.bit_length() > 1023:
            raise ValueError("too large for a float")
        return value

    def items(data: object, kind: Any) -> tuple[object, ...]:
        return tuple(converter.structure(exactly(data, list), list[kind.__args__[0]]))

    def result(data: Any, kind: Any) -> object:
        all_items = kind.__orig_bases__[0]
        if not _has_fields(kind):
            return kind(items(data, all_items))
        hints = get_type_hints(kind.__new__)
        del hints["return"]
        hints[next(iter(hints))] = all_items
        return kind(**converter.structure(exactly(data, dict), TypedDict("Fields", hints)))  # type: ignore[operator]

    converter = cattrs.Converter()
    # A private field, such as a letter's path, goes by its public name.
    converter.register_structure_hook_factory(
        attrs.has, lambda kind: make_dict_structure_fn(kind, converter, _cattrs_use_alias=True)
    )
    for kind in (str, int, float, bool):
        converter.register_structure_hook(kind, exactly)
    converter.register_structure_hook(datetime, lambda text, _: parse_moment(text))
    converter.register_structure_hook_func(lambda each: get_args(each)[1:] == (...,), items)
    converter.register_structure_hook_func(
        lambda each: get_origin(getattr(each, "__orig_bases__", [None])[0]) is tuple, result
    )
    return converter


def parse_json(data: bytes) -> object:
    import json

    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        raise InvalidInput("It is not JSON.") from None

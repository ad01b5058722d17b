"""A letter's data: how a program's value becomes JSON, and how that JSON stands below the body."""

import math
import os
from collections import deque
from collections.abc import Iterable, Mapping
from datetime import date, time, timedelta
from enum import Enum
from functools import cache
from typing import TYPE_CHECKING, Any

import attrs

from agentpost._core.errors import InvalidInput

if TYPE_CHECKING:
    from json import JSONEncoder

MAX_DEPTH = 100

_OPENING, _CLOSING = "```json\n", "\n```\n"
_LITERALS = frozenset({bool, type(None)})
_MAX_INT_BITS = 14_000  # Python neither writes nor reads a number of more than 4,300 digits.
_PYDANTIC_MASK = "**********"


class _Unfit(Exception):
    """A value that JSON cannot hold. Each container on the way out adds its step to `place`."""

    place = ""


def plain_data(value: object) -> Any:
    """Return a copy made of dicts, lists, strings and numbers. An error names the field that does not fit."""
    try:
        return _plain(value, MAX_DEPTH)
    except _Unfit as unfit:
        raise InvalidInput(f"The data cannot be sent: data{unfit.place:.200} {unfit}.") from None


@cache
def _encoder() -> "JSONEncoder":
    import json  # Every command that reads a duration imports this module, and few need JSON.

    return json.JSONEncoder(ensure_ascii=False, check_circular=False)


def json_text(data: object) -> str:
    return _encoder().encode(data)


def parse_data(text: str) -> Any:
    """Read data that a person or a model wrote as JSON."""
    import json

    try:
        return json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f'The data is not JSON ({error}). Write it like {{"page": 3}}.') from None


def with_data(body: str, data_as_json: str) -> str:
    """Put the data below the body as a Markdown code block, which any reader of mail can show."""
    block = f"{_OPENING}{data_as_json}{_CLOSING}"
    return f"{body}\n\n{block}" if body else block


def split_data(text: str) -> tuple[str, Any]:
    """Undo `with_data`. A block that is not sound stays in the body, so that the letter can still be read."""
    # JSON has no line break within a string, so the last opening is the block's own.
    body, opening, block = text.rpartition(_OPENING)
    try:
        data = plain_data(parse_data(block.removesuffix(_CLOSING))) if opening else None
    except InvalidInput:
        data = None
    return (text, None) if data is None else (body.removesuffix("\n\n"), data)


def is_pydantic_model(kind: object) -> bool:
    return isinstance(kind, type) and hasattr(kind, "model_validate_json")


def _plain(value: Any, room: int) -> Any:
    kind = type(value)
    if kind is str:
        return value if value.isascii() else _checked_text(value)
    if kind is int:
        if value.bit_length() > _MAX_INT_BITS:
            raise _Unfit("has too many digits. Use text")
        return value
    if kind in _LITERALS:
        return value
    if kind is float:
        if not math.isfinite(value):
            raise _Unfit(f"is {value}, which JSON lacks. Use None or text")
        return value
    if not room:
        raise _Unfit(f"is nested more than {MAX_DEPTH} deep, or holds itself")
    if kind is dict:
        return _plain_dict(value, room - 1)
    if kind is list:
        return _plain_list(value, room - 1)
    try:
        simpler = _simpler(value)
    except _Unfit:
        raise
    except Exception as error:  # The value's own code has run, and a worker must outlive its failure.
        raise _Unfit(f"could not be read ({error!r:.200})") from error
    return _plain(simpler, room if type(simpler) in (dict, list) else room - 1)


def _plain_dict(value: dict[Any, Any], room: int) -> dict[str, Any]:
    result = {}
    for key, item in value.items():
        try:
            name = _plain(key, room)
            if isinstance(name, dict | list):
                raise _Unfit("has a key that is neither text nor a number")
            result[name if type(name) is str else json_text(name)] = _plain(item, room)
        except _Unfit as unfit:
            unfit.place = f".{ascii(key).strip(chr(39))}{unfit.place}"
            raise
    if len(result) < len(value):
        raise _Unfit("has two keys that are the same as text")
    return result


def _plain_list(value: list[Any], room: int) -> list[Any]:
    result: list[Any] = []
    try:
        for item in value:
            result.append(_plain(item, room))
    except _Unfit as unfit:
        unfit.place = f"[{len(result)}]{unfit.place}"
        raise
    return result


def _checked_text(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise _Unfit("is not valid UTF-8") from None
    return text


def _simpler(value: Any) -> object:
    """Go by what a value is, and not by how its field is declared, so that nothing is coerced or left out."""
    kind = type(value)
    if attrs.has(kind):
        return {field.alias: getattr(value, field.name) for field in attrs.fields(kind)}
    if hasattr(kind, "__dataclass_fields__"):
        import dataclasses

        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if is_pydantic_model(kind):
        return _simpler_model(value)
    return _simpler_standard_value(value)


def _simpler_model(model: Any) -> object:
    try:
        written = model.model_dump(mode="json", by_alias=True, round_trip=True)
    except ValueError as error:
        raise _Unfit(f"is a {type(model).__name__} that pydantic cannot write as JSON ({error})") from None
    if _PYDANTIC_MASK in repr(written):
        _refuse_masked(model.model_dump(by_alias=True, round_trip=True), written)
    return written


def _refuse_masked(value: Any, written: object, place: str = "") -> None:
    """pydantic writes a secret as asterisks, which its reader would take for the secret."""
    if hasattr(value, "get_secret_value") and written == _PYDANTIC_MASK:
        unfit = _Unfit("is a secret, which would arrive as asterisks. Let the reader look it up by a name")
        unfit.place = place
        raise unfit
    if isinstance(value, Mapping) and isinstance(written, dict):
        for item, (name, each) in zip(value.values(), written.items(), strict=False):
            _refuse_masked(item, each, f"{place}.{name}")
    elif isinstance(value, Iterable) and isinstance(written, list):
        for index, (item, each) in enumerate(zip(value, written, strict=False)):
            _refuse_masked(item, each, f"{place}[{index}]")


def _simpler_standard_value(value: Any) -> object:
    from decimal import Decimal
    from uuid import UUID

    match value:
        case Enum():
            return value.value
        case Mapping():
            return dict(value)
        case list() | tuple() | deque():
            return list(value)
        case set() | frozenset():
            return sorted(value, key=str)
        case date() | time():
            return value.isoformat()
        case timedelta():
            return value.total_seconds()
        case os.PathLike():
            return os.fspath(value)
        case str() | UUID() | Decimal():
            return str(value)
        case int():
            return int(value)
        case float():
            return float(value)
    raise _Unfit(
        f"is of type {type(value).__name__}, which JSON lacks. "
        "Use JSON's own types, or an attrs, dataclass or pydantic value"
    )

"""From a letter's JSON data to the type that its reader asks for. cattrs builds each type's reader once."""

import dataclasses
import re
from collections import abc, deque
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from types import GenericAlias, NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints
from uuid import UUID

import attrs
import cattrs
import cattrs.cols
from cattrs.gen import make_dict_structure_fn
from cattrs.strategies import configure_union_passthrough
from cattrs.v import format_exception

from agentpost._core.errors import InvalidInput
from agentpost._core.letter_data import is_pydantic_model, json_text, parse_data, plain_data

Value = TypeVar("Value")
Hook = Callable[[Any, Any], Any]

_MOST_PROBLEMS = 5
_COLLECTIONS: dict[object, Callable[[list[Any]], object]] = {
    **{kind: kind for kind in (list, tuple, set, frozenset, deque)},
    abc.Sequence: list,
    abc.MutableSequence: list,
    abc.Set: frozenset,
    abc.MutableSet: set,
}
_MAPPINGS: set[object] = {dict, abc.Mapping, abc.MutableMapping}
_JSON_NAMES = {dict: "an object", list: "a list", str: "text", NoneType: "null", bool: "true or false"}
_JSON_NAMES |= {int: "a whole number", float: "a number"}

_converter = cattrs.Converter()


def typed_data(data: object, kind: type[Value]) -> Value:
    try:
        return _converter.structure(data, kind)
    except Exception as error:  # A type's own validators may raise anything.
        raise InvalidInput(f"The data does not fit {_name(kind)}. {_problems(error):.2000}.") from None


def _name(kind: object) -> str:
    return kind.__name__ if isinstance(kind, type) else str(kind)


def _problems(error: Exception, place: str = "data") -> str:
    problems = cattrs.transform_error(error, place, _explain)[:_MOST_PROBLEMS]
    return "; ".join(re.sub(rf"(?s)(.*) @ ({place}.*)", r"\2: \1", each) for each in problems)


def _explain(error: BaseException, kind: type | None) -> str:
    if hasattr(error, "errors"):  # pydantic gathers the problems of a whole model in one error.
        problems = error.errors()[:_MOST_PROBLEMS]
        return ", ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in problems)
    if isinstance(error, KeyError) or not error.args:
        return format_exception(error, kind)
    return f"{error.args[0]!s:.300}".removesuffix(".")


def _expect(value: Any, kind: type) -> Any:
    """cattrs alone would read "no" as true, 2.5 as 2, and a text as a list of its characters."""
    if type(value) is not kind:
        raise TypeError(f"expected {_JSON_NAMES[kind]}, not {_JSON_NAMES.get(type(value), 'that')}")
    return value


def _number(value: Any, _: object = None) -> float:
    return float(value) if type(value) is int else _expect(value, float)


def _primitive(value: Any, kind: Any) -> object:
    """This also gets the subclasses of `str`, `int` and `float`, such as a string enum."""
    if type(value) is kind:
        return value
    base = next(each for each in (Enum, bool, int, float, str) if issubclass(kind, each))
    return kind(value if base is Enum else _number(value) if base is float else _expect(value, base))


def _decimal(value: Any, _: object) -> Decimal:
    try:
        return Decimal(str(value))
    except ArithmeticError:
        raise ValueError("expected a decimal number") from None


def _is_record(kind: Any) -> bool:
    origin = get_origin(kind) or kind
    return isinstance(origin, type) and (attrs.has(origin) or dataclasses.is_dataclass(origin))


def _reader_of(kind: Any) -> Hook:
    return lambda data, _: _converter.structure(data, kind)


def _record_reader(kind: Any) -> Hook:
    # cattrs does not resolve a quoted name within a type, as in `list["Step"]`.
    origin = get_origin(kind) or kind
    fields = attrs.fields(origin) if attrs.has(origin) else dataclasses.fields(origin)
    quoted = [each.name for each in fields if re.search(r"(\[|, |ForwardRef\()'", repr(each.type))]
    hints = get_type_hints(origin, localns={origin.__name__: origin}) if quoted else {}
    overrides: dict[str, Any] = {
        name: cattrs.override(struct_hook=_reader_of(hints[name])) for name in quoted
    }
    read: Hook = make_dict_structure_fn(kind, _converter, _cattrs_use_alias=True, **overrides)
    return lambda data, _: read(_expect(data, dict), kind)


def _collection_reader(kind: Any) -> Hook:
    build, inner = _COLLECTIONS[get_origin(kind) or kind], get_args(kind)

    def read_fixed_tuple(data: Any, _: object) -> object:
        if len(_expect(data, list)) != len(inner):
            raise ValueError(f"expected {len(inner)} items, not {len(data)}")
        return tuple(map(_converter.structure, data, inner))

    if build is tuple and inner and inner[-1] is not ...:
        return read_fixed_tuple
    as_list: Any = GenericAlias(list, inner[:1] or Any)
    read = cattrs.cols.list_structure_factory(as_list, _converter)
    return lambda data, _: build(read(_expect(data, list), as_list))


def _named_tuple_reader(kind: Any) -> Hook:
    hints = get_type_hints(kind)
    read = _collection_reader(GenericAlias(tuple, tuple(hints.get(name, Any) for name in kind._fields)))
    return lambda data, _: kind(*read(data, None))


def _mapping_reader(kind: Any) -> Hook:
    key_type, item_type = get_args(kind) or (Any, Any)
    as_dict: Any = GenericAlias(dict, (key_type, item_type))
    read = cattrs.cols.mapping_structure_factory(as_dict, _converter)
    base = getattr(key_type, "__supertype__", key_type)
    examples = [type(each.value) for each in base] if isinstance(base, type(Enum)) else [base]
    if any(each in (int, float, bool) for each in examples):  # JSON has made text of these keys.
        return lambda data, _: read({parse_data(k): v for k, v in _expect(data, dict).items()}, as_dict)
    return lambda data, _: read(_expect(data, dict), as_dict)


def _is_mixed_union(kind: Any) -> bool:
    """cattrs itself reads an optional value, and tells attrs classes and dataclasses apart."""
    members = [each for each in get_args(kind) if each is not NoneType]
    return get_origin(kind) in (Union, UnionType) and len(members) > 1 and not all(map(_is_record, members))


def _read_union(data: Any, kind: Any) -> object:
    values, problems = [], []
    for member in get_args(kind):
        try:
            values.append(_converter.structure(data, member))
        except Exception as error:
            problems.append(f"{_name(member)} ({_problems(error, 'value')})")
    if not values:
        raise ValueError(f"fits neither {' nor '.join(problems)}")
    # A type ignores the fields that it lacks, so the first that fits may not be the one that was sent.
    return values[0] if len(values) == 1 else max(values, key=lambda each: _likeness(data, plain_data(each)))


def _likeness(data: object, kept: object) -> tuple[bool, int]:
    return data == kept, _fields_kept(data, kept)


def _fields_kept(data: object, kept: object) -> int:
    if isinstance(data, dict) and isinstance(kept, dict):
        return sum(1 + _fields_kept(item, kept[name]) for name, item in data.items() if name in kept)
    if isinstance(data, list) and isinstance(kept, list):
        return sum(map(_fields_kept, data, kept))
    return 0


_kind: type
for _kind in (str, int, float, bool):
    _converter.register_structure_hook(_kind, _primitive)
for _kind in (datetime, date, time):
    _converter.register_structure_hook(_kind, lambda text, kind: kind.fromisoformat(_expect(text, str)))
for _kind in (UUID, PurePath):
    _converter.register_structure_hook(_kind, lambda text, kind: kind(_expect(text, str)))
_converter.register_structure_hook(NoneType, _expect)
_converter.register_structure_hook(timedelta, lambda seconds, _: timedelta(seconds=_number(seconds)))
_converter.register_structure_hook(Decimal, _decimal)
_converter.register_structure_hook_func(lambda kind: kind is object, lambda data, _: data)
_converter.register_structure_hook_factory(cattrs.cols.is_namedtuple, _named_tuple_reader)
_converter.register_structure_hook_factory(_is_record, _record_reader)
_converter.register_structure_hook_factory(
    lambda kind: (get_origin(kind) or kind) in _COLLECTIONS, _collection_reader
)
_converter.register_structure_hook_factory(
    lambda kind: (get_origin(kind) or kind) in _MAPPINGS, _mapping_reader
)
# A strict model takes a date or an enum as text only when it reads the JSON itself.
_converter.register_structure_hook_func(
    is_pydantic_model, lambda data, kind: kind.model_validate_json(json_text(data))
)
_converter.register_structure_hook_func(_is_mixed_union, _read_union)
configure_union_passthrough(str | int | float | bool | None, _converter)

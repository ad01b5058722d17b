"""TOML files that people may edit: read again when they change, and written with their comments kept."""

import marshal
import os
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Generic, TypeVar

import attrs

from agentpost._core.checks import suggestion
from agentpost._core.errors import AgentPostError, DamagedFileWarning, InvalidInput, UnsupportedFormat
from agentpost._store import files, system

Built = TypeVar("Built")


class MalformedFile(InvalidInput):
    """The fault lies in a file that somebody must mend, not in what the caller gave."""


class UnclearFormat(UnsupportedFormat):
    """`config.toml` is missing or names no format, which somebody can mend."""


class TomlFile(Generic[Built]):
    """One TOML file, and the value that was last built from it.

    `update` also saves the parsed table with marshal, at `parsed_path` or beside the file. While the text is
    unchanged, a command then need not import tomllib, which would add 2 ms (a quarter of a bare Python start)
    and put a reply past its target. An office of a thousand agents is spared a thousand parses.
    """

    def __init__(self, path: str, build: Callable[[dict[str, Any]], Built], parsed_path: str = "") -> None:
        self.path = system.native(path)
        self._parsed_path = parsed_path or "{}/.{}.parsed".format(*os.path.split(path))
        self._build = build
        self._cached: tuple[files.Signature, Built] | None = None

    def load(self) -> Built | None:
        """Return the value, or None if there is no file."""
        current = files.signature(self.path)
        if current is None:
            return None
        cached = self._cached
        if cached is None or cached[0] != current:
            cached = self._cached = current, self._read()
        return cached[1]

    def update(self, changes: Mapping[str, object]) -> None:
        """Set keys, and remove those set to None. The caller holds whatever lock guards the file."""
        import tomlkit

        document = tomlkit.parse(files.read(self.path).decode("utf-8-sig"))
        as_typed = {key.lower(): key for key in document}
        for key, value in changes.items():
            if value is None:
                document.pop(as_typed.get(key, key), None)
            else:
                document[as_typed.get(key, key)] = _toml_value(value)
        data = tomlkit.dumps(document).encode()
        table = self._parse(data)
        files.replace(self.path, data)
        self._cached = None
        with suppress(OSError, ValueError):
            files.replace(self._parsed_path, marshal.dumps((data, table)), durable=False)

    def _read(self) -> Built:
        data = files.read(self.path)
        table = self._parsed_before(data) or self._parse(data)
        try:
            return self._build({key.lower(): value for key, value in table.items()})
        except UnsupportedFormat as error:
            raise type(error)(f"{self.path}: {error}") from None
        except AgentPostError as error:
            raise MalformedFile(f"{self.path}: {error}") from None

    def _parsed_before(self, data: bytes) -> dict[str, Any] | None:
        with suppress(OSError, EOFError, ValueError, TypeError):
            parsed_from, table = marshal.loads(files.read(self._parsed_path))
            return dict(table) if parsed_from == data else None
        return None

    def _parse(self, data: bytes) -> dict[str, Any]:
        import tomllib

        try:
            return tomllib.loads(data.decode("utf-8-sig"))
        except UnicodeDecodeError:
            raise MalformedFile(f"{self.path} is not UTF-8. Save it as UTF-8.") from None
        except ValueError as error:  # A number with thousands of digits gives no `TOMLDecodeError`.
            raise MalformedFile(f"{self.path} is not valid TOML: {error}. Mend it by hand.") from None


def _toml_value(value: object) -> object:
    import tomlkit
    from tomlkit.items import String, StringType, Trivia

    if isinstance(value, list | tuple):
        array = tomlkit.array()
        array.extend(map(_toml_value, value))
        return array
    if isinstance(value, str) and "\x1b" in value:
        # tomlkit would write `\e`, which is TOML 1.1 and which tomllib refuses.
        escaped = "\\u001b".join(tomlkit.string(part).as_string()[1:-1] for part in value.split("\x1b"))
        return String(StringType.SLB, value, escaped, Trivia())
    return value


def known_fields(table: Mapping[str, Any], kind: type[attrs.AttrsInstance], path: str) -> dict[str, Any]:
    """Return the keys that `kind` has. A mistyped one gets a warning, and stops nothing."""
    fields = attrs.fields_dict(kind)
    for key in table.keys() - fields.keys():
        warn_of_damage(path, f"its key {key!r} means nothing and is ignored.{suggestion(key, fields)}")
    return {key: value for key, value in table.items() if key in fields}


def warn_of_damage(path: str, problem: str) -> None:
    message = problem if os.fspath(path) in problem else f"{system.native(os.fspath(path))}: {problem}"
    warnings.warn(message, DamagedFileWarning, stacklevel=2)

"""JSON as people write it, with comments and trailing commas. An edit keeps all that it does not concern."""

import json
import re
from typing import Any, NamedTuple

_STRING = r'"(?:\\.|[^"\\])*"'
_COMMENT = r"//[^\n]*|/\*.*?\*/"
_TOKEN = re.compile(rf"{_STRING}|[][{{}}:,]|[^][{{}}:,\s]+")


class _Entry(NamedTuple):
    """Where a member of an object, or an item of a list, lies in the text."""

    key: str | int
    start: int
    value: "_Value"
    comma: int | None


class _Value(NamedTuple):
    start: int
    end: int
    entries: list[_Entry]


def parse(text: str) -> Any:
    """Read JSON that may have comments and trailing commas. A text with no value is an empty object."""
    # A comma that follows no value stays, and is refused.
    plain = _blanked(r",(?=\s*[]}])", _blanked(_COMMENT, text), kept=rf"[\[{{]\s*,|{_STRING}")
    return json.loads(plain) if plain.strip(" \t\r\n") else {}


def edited(text: str, wanted: dict[str, Any]) -> str:
    """Return the text of an object, changed to hold `wanted`."""
    if "\r\n" in text:
        return edited(text.replace("\r\n", "\n"), wanted).replace("\n", "\r\n")
    if not _blanked(_COMMENT, text).strip():
        text = f"{text.rstrip()}\n{{}}\n".lstrip()
    while [present := parse(text)] != [wanted]:
        tokens = list(_TOKEN.finditer(_blanked(_COMMENT, text)))[::-1]
        text = _one_edit(text, _locate(tokens), present, wanted)
    return text


def _blanked(pattern: str, text: str, kept: str = _STRING) -> str:
    """Put spaces for what matches outside strings, so that all else keeps its line and column."""
    return re.sub(
        rf"({kept})|{pattern}", lambda found: found[1] or re.sub(".", " ", found[0]), text, flags=re.DOTALL
    )


def _locate(tokens: list[re.Match[str]]) -> _Value:
    """Take one value off a stack of tokens."""
    first = tokens.pop()
    if first[0] not in ("{", "["):
        return _Value(first.start(), first.end(), [])
    entries: list[_Entry] = []
    while tokens[-1][0] not in ("}", "]"):
        start, key = tokens[-1].start(), len(entries)
        if first[0] == "{":
            key, _colon = json.loads(tokens.pop()[0]), tokens.pop()
        value = _locate(tokens)
        entries.append(_Entry(key, start, value, tokens.pop().start() if tokens[-1][0] == "," else None))
    return _Value(first.start(), tokens.pop().end(), entries)


def _one_edit(text: str, place: _Value, present: Any, wanted: Any) -> str:
    """Mend the first difference."""
    if type(present) is not type(wanted) or not isinstance(wanted, dict | list):
        return text[: place.start] + _dumped(wanted, text, _margin(text, place.start)) + text[place.end :]
    old, new = _by_key(present), _by_key(wanted)
    for key, entry in {entry.key: entry for entry in place.entries}.items():  # Of two alike, the last counts.
        if key in new and [old[key]] == [new[key]]:
            continue
        if key not in new or (isinstance(wanted, list) and len(new) < len(old)):
            return _removed(text, place, entry)
        return _one_edit(text, entry.value, old[key], new[key])
    key = next(key for key in new if key not in old)
    label = f"{json.dumps(key, ensure_ascii=False)}: " if isinstance(wanted, dict) else ""
    return _appended(text, place, label, new[key])


def _by_key(container: Any) -> dict[Any, Any]:
    return dict(enumerate(container) if isinstance(container, list) else container)


def _appended(text: str, place: _Value, label: str, value: Any) -> str:
    """Add an entry after the last one and its comment, laid out as that one is."""
    end = len(text[: place.end - 1].rstrip())
    if not place.entries:
        outer = _margin(text, place.start)
        margin = outer + _indent(text)
        return f"{text[:end]}\n{margin}{label}{_dumped(value, text, margin)}\n{outer}{text[place.end - 1 :]}"
    last = place.entries[-1]
    if "\n" in text[place.start : last.start] + text[last.value.end : place.end]:
        margin = _margin(text, last.start)
        entry = f"\n{margin}{label}{_dumped(value, text, margin)}"
    else:
        entry = f" {label}{json.dumps(value, ensure_ascii=False)}"
    if last.comma is not None:
        return f"{text[:end]}{entry},{text[end:]}"
    return f"{text[: last.value.end]},{text[last.value.end : end]}{entry}{text[end:]}"


def _removed(text: str, place: _Value, entry: _Entry) -> str:
    before, after = text[: entry.start], text[entry.value.end :]
    if entry.comma is not None:
        after = text[entry.value.end : entry.comma] + text[entry.comma + 1 :]
    elif place.entries[1:] and (comma := place.entries[-2].comma):
        before = before[:comma] + before[comma + 1 :]
    if not place.entries[1:] and len(before.rstrip()) == place.start + 1 and after.lstrip()[0] in "]}":
        return before.rstrip() + after.lstrip()
    # What follows on the entry's line must not move up, where it could land in a comment.
    return (before.rstrip() if re.match(r"[ \t]*\n", after) else before.rstrip(" \t")) + after


def _dumped(value: Any, text: str, margin: str) -> str:
    return json.dumps(value, indent=_indent(text), ensure_ascii=False).replace("\n", f"\n{margin}")


def _indent(text: str) -> str:
    found = re.search(r'^[ \t]+(?=")', text, re.MULTILINE)
    return found[0] if found else "  "


def _margin(text: str, position: int) -> str:
    """The white space that begins the line of this position."""
    line = text[:position].rpartition("\n")[2]
    return line.removesuffix(line.lstrip(" \t"))

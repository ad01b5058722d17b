"""Read a list that a model sent as text, so that the text is not taken for one path or name."""

import ast
import json
import os
import re
from contextlib import suppress

from agentpost._core.errors import InvalidInput

# A quote or a second bracket opens the first item, or one pair of brackets holds nothing or several names.
# Paths such as `[id].tsx`, `[[...slug]]` and `(auth)` fit neither.
_LIST_SYNTAX = r"""\s*(?:[\[(][\s\[]*\\?["']|\[(?:\s*|(?=[^\]]*[,/])[^\[\]]*)\]\s*$)"""


def as_list(value: object, name: str, annotation: object) -> object:
    """Return a tool's argument, as a list if the tool takes one and text came in its place."""
    if annotation not in (list[str], list[str] | None, str | list[str]):
        return value
    text = value[0] if isinstance(value, list) and len(value) == 1 else value
    if isinstance(text, str) and re.match(_LIST_SYNTAX, text):
        return _parsed(text.strip(), name)
    if not isinstance(value, str) or annotation == str | list[str]:
        return value
    if value == "null" and annotation == list[str] | None:
        return None
    items = [value] if os.path.exists(value) else value.split(",")
    return [item.strip() for item in items if item.strip()]


def _parsed(text: str, name: str) -> list[str]:
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            items = parse(text)
            if isinstance(items, list | tuple) and all(isinstance(item, str) for item in items):
                return list(items)
    raise InvalidInput(f'`{name}` looks like a list, but is no list of text. Send one such as ["a", "b"].')

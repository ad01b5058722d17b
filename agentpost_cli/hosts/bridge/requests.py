"""What a plugin may send, checked."""

import os
from typing import Any, NamedTuple, get_type_hints

from agentpost import InvalidInput


class Request(NamedTuple):
    """One line from the plugin. Fields that this version does not know are ignored."""

    event: str = ""
    session: str = ""
    folder: str = ""
    process: int = 0
    subagent: bool = False
    mid_turn: bool = False
    interrupted: bool = False
    open: bool = False
    text: str = ""
    path: str = ""
    patch: str = ""
    command: str = ""


_TYPES = get_type_hints(Request)
_JSON_NAMES = {str: "a string", int: "a whole number", bool: "true or false"}


def checked(fields: dict[str, Any]) -> Request:
    given = {name: fields[name] for name in _TYPES if fields.get(name) is not None}
    for name, value in given.items():
        if type(value) is not _TYPES[name]:
            raise InvalidInput(f"`{name}` must be {_JSON_NAMES[_TYPES[name]]}, not {value!r:.80}.")
    request = Request(**given)
    if not request.session and request.event != "show":
        raise InvalidInput("The request names no `session`.")
    if not _can_be_a_path(request.folder):
        raise InvalidInput("`folder` holds a NUL or half of a character, which no path can.")
    return request._replace(folder=request.folder or os.getcwd())


def _can_be_a_path(text: str) -> bool:
    try:
        return b"\0" not in os.fsencode(text)
    except UnicodeEncodeError:
        return False

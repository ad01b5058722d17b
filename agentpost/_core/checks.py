"""The stated limits, and the checks that turn bad input into a clear error."""

import re
from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from itertools import islice
from typing import Any, TypeVar

from agentpost._core.errors import InvalidInput, TooLarge

MAX_BODY_BYTES = 1024 * 1024
MAX_LINE = 500
MAX_NOTE = 200
MAX_PATH = 4096
MAX_QUERY_BYTES = 10_000
MAX_RECIPIENTS = 1000
MAX_ATTACHMENTS = 20
MAX_FILE_BYTES = 100 * 1024 * 1024
MAX_METADATA = 20
OWN_METADATA_KEY = "agentpost"
"""Marks a batch's jobs and a handler's results. It does not count towards the limit."""
MAX_LIST = 100_000
"""Past any list's own limit. It only keeps a runaway one from being read whole."""

EVERYONE = "everyone"
"""The group of all in the office, and so a name that no agent may take."""

_NAMES_SHOWN = 5
_LARGEST_COUNT = 2**31 - 1  # No office has more of anything, and SQLite and `islice` refuse huge numbers.

Choice = TypeVar("Choice", bound=StrEnum)

is_name = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}").fullmatch


def is_mailbox_address(value: str) -> bool:
    """Say whether this is `name` or `name@office`."""
    return all(map(is_name, value.split("@", 1)))


def check_name(value: str, what: str = "name") -> str:
    if isinstance(value, str) and is_name(value):
        return value
    from agentpost._core.names import spelt_in_ascii

    example = spelt_in_ascii(str(value)) or "code-reviewer"
    raise InvalidInput(
        f"{value!r:.80} is not a valid {what}. Use 1 to 64 of a-z, 0-9, _ and -, "
        f"starting with a letter or digit, such as {example!r}."
    )


def check_text(value: str, what: str, max_bytes: int = MAX_BODY_BYTES) -> str:
    if not isinstance(value, str):
        raise InvalidInput(f"The {what} must be text, not {type(value).__name__}.")
    try:
        too_large = len(value) > max_bytes or len(value.encode()) > max_bytes
    except UnicodeEncodeError as error:
        raise InvalidInput(f"The {what} is not valid UTF-8 at character {error.start}.") from None
    if too_large:
        remedy = "Put it in a file and attach the path." if max_bytes == MAX_BODY_BYTES else "Shorten it."
        raise TooLarge(f"The {what} is over the limit of {max_bytes:,} bytes. {remedy}")
    return value


def check_body(value: str) -> str:
    if not isinstance(value, str | bytes | None):
        raise InvalidInput(f"The body must be text, not {type(value).__name__}. Send a value as `data=`.")
    if not check_text(value, "body") or value.isspace():
        raise InvalidInput("The body is blank. Write something to send.")
    return value


def check_line(value: str, what: str, limit: int = MAX_LINE) -> str:
    """Return one line of text without its surrounding space."""
    if isinstance(value, str) and len(value) > limit:
        raise TooLarge(f"The {what} is over the limit of {limit:,} characters. Shorten it.")
    line = check_text(value, what).strip()
    if "\0" in line or len(line.splitlines()) > 1:
        raise InvalidInput(f"The {what} must be one line of text. Remove its line breaks.")
    return line


def check_key(key: str, what: str = "send") -> str:
    if not check_line(key, "key"):
        raise InvalidInput(f"The key is blank. Give one that names this {what}, or none.")
    return key


def check_file_name(value: str) -> str:
    """Return a name that stays inside the folder that it is joined to."""
    if check_text(value, "file's name", 255) in ("", ".", "..") or "/" in value or "\0" in value:
        raise InvalidInput(f"{value!r:.80} is not a file's name. Give one without a folder.")
    return value


def check_list(value: str | Iterable[str], what: str) -> tuple[str, ...]:
    """Return distinct lines from a list, or from one string with commas."""
    if value in ((), []):
        return ()
    if isinstance(value, str):
        value = check_text(value, what).split(",", MAX_LIST)
    if not isinstance(value, Iterable) or isinstance(value, dict):
        raise InvalidInput(f"The {what} must be a list of text, not {type(value).__name__}.")
    if len(items := list(islice(value, MAX_LIST + 1))) > MAX_LIST:
        raise TooLarge(f"The {what} may hold at most {MAX_LIST:,} entries. Give fewer.")
    return tuple(dict.fromkeys(line for item in items if (line := check_line(item, what))))


def check_metadata(given: Mapping[str, str] | None) -> dict[str, str]:
    if not given:
        return {}
    if not isinstance(given, Mapping):
        raise InvalidInput("The metadata must map strings to strings.")
    if len(given) - (OWN_METADATA_KEY in given) > MAX_METADATA:
        raise TooLarge(f"A letter takes at most {MAX_METADATA} metadata entries. Put the rest in the body.")
    return {
        check_text(key, "metadata key", 100): check_text(value, "metadata value", 1000)
        for key, value in given.items()
    }


def check_choice(choices: type[Choice], value: str, what: str) -> Choice:
    try:
        return choices(value.strip().lower())
    except (ValueError, AttributeError):
        raise InvalidInput(f"{value!r:.80} is not a valid {what}. Use {', '.join(choices)}.") from None


def check_count(value: int, what: str, minimum: int = 0) -> int:
    if type(value) is not int or value < minimum:
        raise InvalidInput(f"The {what} must be a whole number from {minimum} up, not {value!r:.80}.")
    return min(value, _LARGEST_COUNT)


def check_limit(value: int | None) -> int | None:
    """None means no limit."""
    return None if value is None else check_count(value, "limit")


def check_amount(value: float, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not value >= 0:
        raise InvalidInput(f"The {what} must be a number from 0 up, not {value!r:.80}.")
    return value


def check_flag(value: bool, what: str) -> bool:
    if not isinstance(value, bool):
        raise InvalidInput(f"The {what} must be true or false, not {value!r:.80}.")
    return value


def check_plain_function(value: object, what: str) -> None:
    from inspect import iscoroutinefunction

    if not callable(value):
        raise InvalidInput(f"The {what} must be a function, not {type(value).__name__}.")
    if iscoroutinefunction(value):
        raise InvalidInput(f"The {what} must be a plain function. An async one would never be awaited.")


def check_fields(value: object, checks: Mapping[str, Callable[[Any, str], object]]) -> None:
    """Check and normalise a frozen value's fields as it is built."""
    # attrs' own converters import `inspect`, which would add a fifteenth to every command's running time.
    for name, check in checks.items():
        object.__setattr__(value, name, check(getattr(value, name), name))


def name_some(names: tuple[str, ...]) -> str:
    """Name the first few, and count the rest."""
    rest = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + rest


def suggestion(typed: str, known: Iterable[str]) -> str:
    """Return " Did you mean ...?", or nothing when nothing known is close."""
    import difflib

    close = difflib.get_close_matches(typed[:100].lower(), list(known))
    return f" Did you mean {' or '.join(map(repr, close))}?" if close else ""

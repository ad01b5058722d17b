"""The settings in an office's `config.toml`."""

import re
from collections.abc import Callable, Iterable
from enum import StrEnum
from functools import partial
from typing import Any, Literal

import attrs

from agentpost._core.checks import (
    check_amount,
    check_choice,
    check_count,
    check_fields,
    check_flag,
    check_list,
)
from agentpost._core.errors import InvalidInput
from agentpost._core.value import Value

FORMAT = 2


class ConnectionMode(StrEnum):
    """Whether a host that starts in a registered project root connects by itself, or needs a `join`."""

    AUTO = "auto"
    MANUAL = "manual"


ConnectionModeChoice = ConnectionMode | Literal["auto", "manual"]


@attrs.frozen(eq=False, repr=False, slots=False)
class Settings(Value):
    """An office's settings, with their defaults."""

    connection_mode: ConnectionMode = ConnectionMode.AUTO
    strict_senders: bool = False
    """Refuse a sender that neither a token nor its folder vouches for."""
    secret_filter: bool = True
    allowed_secrets: tuple[str, ...] = ()
    """Regular expressions for findings that the secret filter lets pass."""
    hop_limit: int = 100
    """Mail with more hops than this is stored, but wakes nobody."""
    group_deadline_seconds: float = 300
    """How long answers to a group question are held for its quorum, unless it has its own deadline."""
    stale_after_seconds: float = 7200
    """How long an agent may be silent before it loses its tasks and locks."""
    retention_days: float = 0
    """Delete a thread after this many days without activity. Zero keeps everything."""

    def __attrs_post_init__(self) -> None:
        check_fields(self, _CHECKS)


def _patterns(value: Iterable[str], what: str) -> tuple[str, ...]:
    patterns = check_list([value] if isinstance(value, str) else value, what)
    for pattern in patterns:
        try:
            re.compile(pattern)
        except re.error as error:
            raise InvalidInput(f"{pattern!r} in {what} is no regular expression: {error}.") from None
    return patterns


def _span(value: float, what: str) -> float:
    if check_amount(value, what) > 1e9:
        raise InvalidInput(f"The {what} is too large. Use at most 1,000,000,000.")
    return value


_CHECKS: dict[str, Callable[[Any, str], object]] = {
    "connection_mode": partial(check_choice, ConnectionMode),
    "strict_senders": check_flag,
    "secret_filter": check_flag,
    "allowed_secrets": _patterns,
    "hop_limit": check_count,
    "group_deadline_seconds": _span,
    "stale_after_seconds": _span,
    "retention_days": _span,
}

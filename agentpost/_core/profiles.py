"""Profiles: the nameplates by which agents find and address each other."""

import os
from collections.abc import Callable, Iterable
from enum import StrEnum
from functools import partial
from typing import Any, Literal

import attrs

from agentpost._core.checks import (
    EVERYONE,
    MAX_LINE,
    MAX_PATH,
    check_choice,
    check_count,
    check_fields,
    check_flag,
    check_line,
    check_list,
    check_text,
)
from agentpost._core.errors import InvalidInput, TooLarge
from agentpost._core.value import Value

MAX_LABELS = 200

Folders = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


class ProfileKind(StrEnum):
    """What an agent is chiefly known by."""

    PROJECT = "project"
    ROLE = "role"
    SPECIALIST = "specialist"
    HYBRID = "hybrid"


ProfileKindChoice = ProfileKind | Literal["project", "role", "specialist", "hybrid"]


@attrs.frozen(eq=False, repr=False, slots=False)
class Profile(Value):
    """Who an agent is and what it looks after."""

    name: str
    """The mailbox name. An agent behind the relay is `name@office`."""
    display_name: str = ""
    kind: ProfileKind = ProfileKind.HYBRID
    summary: str = ""
    organization: str = ""
    roles: tuple[str, ...] = ()
    projects: tuple[str, ...] = ()
    project_roots: tuple[str, ...] = ()
    specialties: tuple[str, ...] = ()
    handles: tuple[str, ...] = ()
    """The kinds of request to send here."""
    does_not_handle: tuple[str, ...] = ()
    interrupted_by: tuple[str, ...] = (EVERYONE,)
    """The agents and groups that may interrupt a turn. `everyone` means this office only."""
    interrupts_per_hour: int | None = None
    private: bool = False
    """Whether the relay keeps this agent to its own machine."""

    def __attrs_post_init__(self) -> None:
        check_fields(self, _CHECKS)


def _summary(value: str, what: str) -> str:
    return check_text(value, what, 8 * MAX_LINE).strip()


def _labels(value: str | Iterable[str], what: str) -> tuple[str, ...]:
    labels = check_list(value, what)
    if len(labels) > MAX_LABELS:
        raise TooLarge(f"The {what} may hold at most {MAX_LABELS} labels. Keep the telling ones.")
    return labels


def _folders(value: Folders, what: str) -> tuple[str, ...]:
    try:
        folders = [value] if isinstance(value, str | os.PathLike) else value
        paths = [check_line(os.fspath(folder), what, MAX_PATH) for folder in folders]
    except TypeError:
        raise InvalidInput(f"The {what} must be a list of paths.") from None
    return tuple(dict.fromkeys(os.path.abspath(os.path.expanduser(path)) for path in paths if path))


def _rate(value: int | None, what: str) -> int | None:
    return None if value is None else check_count(value, what)


_CHECKS: dict[str, Callable[[Any, str], object]] = {
    "display_name": check_line,
    "kind": partial(check_choice, ProfileKind),
    "summary": _summary,
    "organization": check_line,
    "roles": _labels,
    "projects": _labels,
    "project_roots": _folders,
    "specialties": _labels,
    "handles": _labels,
    "does_not_handle": _labels,
    "interrupted_by": _labels,
    "interrupts_per_hour": _rate,
    "private": check_flag,
}

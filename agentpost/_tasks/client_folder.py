"""A hub cannot look at its client's folder, so the client describes what a call needs of it."""

import re
from collections.abc import Container, Mapping
from contextvars import ContextVar
from typing import Any

import attrs

from agentpost._core.checks import MAX_PATH, check_line
from agentpost._core.conversion import to_data
from agentpost._core.errors import InvalidInput, TooLarge
from agentpost._core.path_styles import is_absolute
from agentpost._store.checkouts import Checkout
from agentpost._tasks.lock_check import MAX_PATHS, real_paths
from agentpost._tasks.places import Place, checkout_at, locate


@attrs.frozen
class ClientFolder:
    checkout: Checkout | None
    places: tuple[Place, ...] = ()
    """What the call's `paths` or `areas` mean there."""
    branch: str | None = None
    commit: str | None = None
    uncommitted: bool = False
    base: str | None = None
    review: tuple[str, str, dict[str, str]] | None = None

    def __attrs_post_init__(self) -> None:
        """A hub trusts no client, because the board's letters quote all this, also inside commands."""
        if len(self.places) > MAX_PATHS:
            raise TooLarge(f"At most {MAX_PATHS:,} paths can be locked at once. Name their folder instead.")
        for checkout in filter(None, {self.checkout, *(place.checkout for place in self.places)}):
            for name, value in vars(checkout).items():
                if name != "is_remote":
                    check_line(value, f"checkout's {name}", MAX_PATH)
        check_line(self.branch or "", "branch", MAX_PATH)
        for commit in filter(None, (self.commit, self.base)):
            if not re.fullmatch("[0-9a-f]{40,64}", commit):
                raise InvalidInput(f"{commit!r:.80} is not the id of a commit.")
        for place in self.places:
            check_line(place.label, "path", MAX_PATH)
            check_line(place.path, "path", MAX_PATH)
            if not is_absolute(place.path) or bool(place.checkout) != bool(place.relative_path):
                raise InvalidInput(f"{place.path!r:.80} is not a resolved path.")

    def located(self, *, this_checkout: bool) -> tuple[Place, ...]:
        return tuple(
            attrs.evolve(each, this_checkout=this_checkout and bool(each.checkout)) for each in self.places
        )


client_folder: ContextVar[ClientFolder | None] = ContextVar("client_folder", default=None)
"""Set while a hub runs a client's call."""


def describe_folder(folder: str | None, parameters: Container[str], given: Mapping[str, Any]) -> Any:
    """Return a `ClientFolder` as JSON data. The names of an operation's parameters say what it needs."""
    from agentpost._tasks import git

    checkout = _as_remote(checkout_at(folder))
    paths = given.get("paths") if "paths" in parameters else given.get("areas") or None
    places = () if paths is None else locate(real_paths(paths, folder))
    found = ClientFolder(checkout, tuple(attrs.evolve(it, checkout=_as_remote(it.checkout)) for it in places))
    if checkout and "result" in parameters:
        found = attrs.evolve(found, **git.head_of(folder or ".")._asdict())
    if "commit" in parameters:
        from agentpost._tasks.review_requests import review_request

        asked = review_request(folder, given.get("body", ""), given.get("commit", "HEAD"), given.get("base"))
        found = attrs.evolve(found, review=(asked.subject, asked.body, asked.metadata))
    return to_data(found)


def _as_remote(checkout: Checkout | None) -> Checkout | None:
    return checkout and attrs.evolve(checkout, is_remote=True)

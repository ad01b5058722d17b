"""What a lock or a task's area covers: a path in a repository, or a plain path."""

import os
from collections.abc import Iterable
from typing import Any, Self

import attrs

from agentpost._core.path_styles import below
from agentpost._store.checkouts import Checkout, checkout_of
from agentpost._store.system import real_path


@attrs.frozen(slots=False)
class Place:
    """A file or a folder tree, in all the checkouts of a repository or at one plain path."""

    path: str
    """Absolute, with links resolved, and in the reader's own checkout if it has one. It need not exist."""
    relative_path: str | None = attrs.field(default=None, kw_only=True)
    """From the top of the repository, with slashes on every system. None outside one."""
    checkout: Checkout | None = attrs.field(default=None, kw_only=True)
    """Where it was named. For a lock, that is where its owner works."""
    this_checkout: bool = attrs.field(default=False, kw_only=True)
    """Whether it leaves out the repository's other checkouts."""

    @property
    def label(self) -> str:
        """How letters and listings name it."""
        return self.relative_path or self.path

    @property
    def scope(self) -> str:
        """Say in a few words where `label` applies. It is empty outside a repository."""
        if not self.checkout:
            return ""
        if self.this_checkout:
            return f"only {self.checkout.folder}"
        has_origin = not self.checkout.repository.startswith("local:")
        return self.checkout.repository if has_origin else f"repository of {self.checkout.folder}"

    def seen_from(self, viewer: Checkout | None) -> Self:
        """Return it with its path in the viewer's checkout, if it covers that one."""
        if not (viewer and self._reaches(viewer)):
            return self
        return attrs.evolve(self, path=below(viewer.folder, self.label))

    def moved_to(self, viewer: Checkout | None) -> Self:
        """Return it as if it had been named in the viewer's checkout, if it covers that one."""
        seen = self.seen_from(viewer)
        return self if seen is self else attrs.evolve(seen, checkout=viewer)

    def located_again(self, viewer: Checkout | None, *, is_remote: bool = False) -> "Place":
        """Return it in the repository at its path now, if it had none or the viewer's has replaced it.

        Release 2.0.0 knew no repositories, and a restore can make one with no remote look like another.
        For a viewer on another machine, this disk counts only where it holds that viewer's repository.
        """
        if self.checkout and (viewer is None or self._reaches(viewer)):
            return self
        present = _locate(self.path, self.this_checkout)
        is_viewers = viewer and present._reaches(viewer)
        return present if is_viewers or not (self.checkout or is_remote) else self

    def is_worktree_removed(self) -> bool:
        """Look whether the worktree that it was named in is gone."""
        if not (self.checkout and self.checkout.worktree):
            return False
        present = checkout_of(self.checkout.folder)
        return not (present and present.is_same(self.checkout))

    def _reaches(self, viewer: Checkout) -> bool:
        if not self.checkout:
            return False
        return (
            viewer.is_same(self.checkout) if self.this_checkout else viewer.shares_repository(self.checkout)
        )


def locate(real_paths: Iterable[str], *, this_checkout: bool = False) -> tuple[Place, ...]:
    return tuple(_locate(path, this_checkout) for path in real_paths)


def checkout_at(folder: str | os.PathLike[str] | None) -> Checkout | None:
    """Return the checkout of a caller's folder, which is by default the working folder."""
    try:
        return checkout_of(real_path(folder or ".").encode().decode())
    except (FileNotFoundError, UnicodeError):  # It has been removed, or no task could hold its name.
        return None


def read_places(records: Iterable[str | dict[str, Any]]) -> tuple[Place, ...]:
    return tuple(Place(**place_fields(record)) for record in records)


def place_record(place: Place) -> str | dict[str, Any]:
    """A plain path is stored as text, as release 2.0.0 did."""
    if not place.checkout:
        return place.path
    fields = {name: getattr(place, name) for name in ("path", "relative_path", "this_checkout")}
    return {**fields, "checkout": vars(place.checkout)}


def place_fields(record: str | dict[str, Any]) -> dict[str, Any]:
    """Return the keywords for a stored place or lock."""
    if isinstance(record, str):
        return {"path": record}
    if not record.get("checkout"):
        return {"path": str(record["path"])}
    return {
        "path": str(record["path"]),
        "relative_path": str(record["relative_path"]),
        "checkout": Checkout(**record["checkout"]),
        "this_checkout": bool(record["this_checkout"]),
    }


def _locate(path: str, this_checkout: bool) -> Place:
    if not (checkout := checkout_of(path)):
        return Place(path)
    relative = os.path.relpath(path, checkout.folder).replace(os.sep, "/")
    return Place(path, relative_path=relative, checkout=checkout, this_checkout=this_checkout)

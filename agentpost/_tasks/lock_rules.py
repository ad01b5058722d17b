"""Which places conflict.

In one repository they are compared by their relative paths, and otherwise by their absolute ones.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import accumulate, chain

from agentpost._core.errors import AreaLocked
from agentpost._core.path_styles import as_tree
from agentpost._store import system
from agentpost._tasks.locks import Lock
from agentpost._tasks.places import Place, locate

_LOCKS_SHOWN = 5


def in_the_way(locks: Iterable[Lock], places: Sequence[Place], agent: str | None) -> list[Lock]:
    """Return the locks of others that are on, above or below any of these places."""
    on: dict[str, list[Place]] = defaultdict(list)
    below: dict[str, list[Place]] = defaultdict(list)
    for place in places:
        for tree in _trees(place):
            on[tree].append(place)
            for ancestor in _lineage(tree):
                below[ancestor].append(place)
    spans_worktrees = any(place.checkout and not place.this_checkout for place in places)

    def conflicts(held: Place) -> bool:
        if spans_worktrees and not held.checkout:  # Release 2.0.0 took plain paths inside repositories too.
            [held] = locate([held.path], this_checkout=True)
        return any(
            _are_comparable(held, place, tree)
            for tree in _trees(held)
            for place in chain(below.get(tree, ()), *(on.get(each, ()) for each in _lineage(tree)))
        )

    return [lock for lock in locks if lock.owner != agent and conflicts(lock)]


def within(locks: Iterable[Lock], places: Iterable[Place]) -> list[Lock]:
    """Return the locks that are on or below any of these places."""
    on: dict[str, list[Place]] = defaultdict(list)
    for place in places:
        for tree in _trees(place):
            on[tree].append(place)
    return [
        lock
        for lock in locks
        if any(
            _are_comparable(lock, place, tree) or _is_in_removed_worktree(lock, tree)
            for tree in chain(*map(_lineage, _trees(lock)))
            for place in on.get(tree, ())
        )
    ]


def is_same_lock(lock: Lock, place: Place) -> bool:
    """Say whether locking a place would cover just what this lock does."""
    if (lock.label, lock.this_checkout) != (place.label, place.this_checkout):
        return False
    return _are_comparable(lock, place, _trees(place)[-1])


def describe(locks: Sequence[Lock], now: datetime) -> str:
    rest = f"; and {len(locks) - _LOCKS_SHOWN} more" if len(locks) > _LOCKS_SHOWN else ""
    return "; ".join(lock.describe(now) for lock in locks[:_LOCKS_SHOWN]) + rest


def refusal(locks: Sequence[Lock], now: datetime, *, will_notify: bool) -> AreaLocked:
    remedy = (
        "You will be mailed when it is free."
        if will_notify
        else "Ask the holder, or repeat this with --notify (notify=True) to be mailed when it is free."
    )
    return AreaLocked(f"{describe(locks, now)}. Nothing was locked. {remedy}")


def _are_comparable(one: Place, other: Place, tree: str) -> bool:
    """Say whether an overlap in this tree, which is absolute or relative, is a real one."""
    is_absolute = tree.startswith("/")
    if not (one.checkout and other.checkout):
        return is_absolute
    if not one.checkout.shares_repository(other.checkout):
        # One repository may lie inside another. Two in the same folder are in different containers.
        return is_absolute and one.checkout.folder != other.checkout.folder
    is_apart = one.this_checkout and other.this_checkout and not one.checkout.is_same(other.checkout)
    return not (is_absolute or is_apart)


def _is_in_removed_worktree(lock: Lock, tree: str) -> bool:
    """Its old path must still free it, though that path may now lie in the checkout around it."""
    return tree.startswith("/") and lock.is_worktree_removed()


def _trees(place: Place) -> list[str]:
    if place.relative_path is None:
        return [_tree(place.path)]
    return [_tree(place.path), _tree(f"./{place.relative_path}".removesuffix("/."))]


def _lineage(tree: str) -> Iterator[str]:
    """Yield `/`, `/a/` and `/a/b/` for `/a/b/`. Looking these up in a set spares comparing every pair."""
    return accumulate(f"{part}/" for part in tree.split("/")[:-1])


def _tree(path: str) -> str:
    return as_tree(system.folded(path))

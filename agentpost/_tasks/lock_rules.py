"""Which paths conflict. All paths here are absolute, with links resolved."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import accumulate

from agentpost._core.errors import AreaLocked
from agentpost._tasks.locks import Lock

_LOCKS_SHOWN = 5


def in_the_way(locks: Iterable[Lock], paths: Iterable[str], agent: str | None) -> list[Lock]:
    """Return the locks of others that are on, above or below any of these paths."""
    trees = set(map(_tree, paths))
    above = {each for tree in trees for each in _lineage(tree)}
    others = ((lock, _tree(lock.path)) for lock in locks if lock.owner != agent)
    return [lock for lock, tree in others if tree in above or not trees.isdisjoint(_lineage(tree))]


def within(locks: Iterable[Lock], paths: Iterable[str]) -> list[Lock]:
    """Return the locks that are on or below any of these paths."""
    trees = set(map(_tree, paths))
    return [lock for lock in locks if not trees.isdisjoint(_lineage(_tree(lock.path)))]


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


def _lineage(tree: str) -> Iterator[str]:
    """Yield `/`, `/a/` and `/a/b/` for `/a/b/`. Looking these up in a set spares comparing every pair."""
    return accumulate(f"{part}/" for part in tree.split("/")[:-1])


def _tree(path: str) -> str:
    """End a path with a slash, so that `src` is no prefix of `src2`."""
    if sys.platform == "darwin":  # Its usual file system ignores case and how accents are composed.
        import unicodedata

        path = unicodedata.normalize("NFD", path).casefold()
    return f"{path.rstrip('/')}/"

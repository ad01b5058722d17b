"""Which locks are in force. It only reads, and imports little, because a hook asks before every edit."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from agentpost._core.checks import MAX_PATH, check_line
from agentpost._core.errors import InvalidInput, TooLarge
from agentpost._core.path_styles import below
from agentpost._store.files import reports_storage_failure
from agentpost._store.store import Root, Store, absolute_path, open_store
from agentpost._store.system import real_path
from agentpost._tasks.absence import silent_among
from agentpost._tasks.board_state import BoardState, BoardStateFile
from agentpost._tasks.lock_rules import in_the_way
from agentpost._tasks.locks import Lock
from agentpost._tasks.merges import files_being_merged
from agentpost._tasks.places import Place, checkout_at, locate

Folder = str | os.PathLike[str]
Paths = Folder | Iterable[Folder]

MAX_PATHS = 1000


@reports_storage_failure
def blocking_locks(
    paths: Paths, *, agent: str | None = None, root: Root = None, cwd: Folder | None = None
) -> tuple[Lock, ...]:
    """`agentpost.blocking_locks`, for an office in a folder."""
    store = open_store(root)
    state = BoardStateFile(store.root).load()
    if not state.locks:
        return ()
    return blocking_among(lambda places: locks_on(store, state, places, agent), paths, cwd)


def blocking_among(
    locks_on: Callable[[Sequence[Place]], Sequence[Lock]], paths: Paths, cwd: Folder | None
) -> tuple[Lock, ...]:
    # A link counts where it lies and where it leads: an edit may replace it, or write through it.
    typed = [os.path.split(path) for path in _absolute(paths, cwd) if "\0" not in path]
    links = {os.path.normpath(os.path.join(real_path(folder), name)) for folder, name in typed}
    places = locate({*links, *map(real_path, links)}, this_checkout=True)
    if found := locks_on(places):
        found = locks_on(_without_merged_files(places))
    return tuple(lock.seen_from(checkout_at(cwd)) for lock in found)


def locks_on(store: Store, state: BoardState, places: Sequence[Place], agent: str | None) -> tuple[Lock, ...]:
    return in_force(store, state, in_the_way(state.locks, places, agent and agent.strip().lower()))


def _without_merged_files(places: Sequence[Place]) -> list[Place]:
    """Whoever merges or rebases must be able to resolve and commit the files that it brings."""
    tops = {place.checkout.folder for place in places if place.checkout}
    merged = {below(top, name) for top in tops for name in files_being_merged(top)}
    return [place for place in places if place.path not in merged]


def in_force(store: Store, state: BoardState, locks: list[Lock]) -> tuple[Lock, ...]:
    """Leave out the stale locks, which the next transaction will remove."""
    silent = silent_among(store, state, {lock.owner for lock in locks})
    return tuple(lock for lock in locks if not (lock.owner in silent and state.can_go_stale(lock)))


def real_paths(paths: Paths, cwd: Folder | None = None) -> tuple[str, ...]:
    """Check paths that are to be locked, and resolve them."""
    typed = _absolute(islice(paths, MAX_PATHS + 1) if isinstance(paths, Iterator) else paths, cwd)
    if len(typed) > MAX_PATHS:
        raise TooLarge(f"At most {MAX_PATHS:,} paths can be locked at once. Name their folder instead.")
    for path in typed:
        check_line(path, "path", MAX_PATH)
        if "*" in path and not os.path.lexists(path):
            raise InvalidInput(f"{path} is a pattern, and would lock nothing. Name a file or a folder.")
    real = tuple(dict.fromkeys(map(real_path, typed)))
    for path in real:  # A link may lead to a name that no letter or listing could hold.
        check_line(path, "path", MAX_PATH)
    return real


def _absolute(paths: Paths, cwd: Folder | None) -> list[str]:
    try:
        typed = [os.fsdecode(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    except TypeError:
        raise InvalidInput("The paths must be a path or a list of paths.") from None
    if not all(map(str.strip, typed)):
        raise InvalidInput("A path is blank. Name a file or a folder, such as `.` for the working folder.")
    return [absolute_path(os.path.join(cwd or "", os.path.expanduser(path))) for path in typed]

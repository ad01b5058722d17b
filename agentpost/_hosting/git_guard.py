"""The rule that keeps one agent's Git command from throwing away another's uncommitted, locked work."""

from typing import TYPE_CHECKING, NamedTuple

from agentpost._hosting.git_discards import discards_in
from agentpost._store.files import reports_storage_failure
from agentpost._store.store import Root, absolute_path

if TYPE_CHECKING:
    from agentpost._tasks.locks import Lock


class EndangeredWork(NamedTuple):
    """Uncommitted work under `lock`, which the Git `subcommand` would throw away."""

    lock: "Lock"
    subcommand: str


@reports_storage_failure
def endangered_work(
    command: str, folder: str, *, agent: str | None = None, root: Root = None
) -> tuple[EndangeredWork, ...]:
    """Return the work of others that a shell command would throw away with Git, if run in `folder`.

    It starts `git` only for a command that discards, in a checkout where another agent holds a lock.
    """
    if not (discards := list(discards_in(command, absolute_path(folder)))):
        return ()
    # A hook asks about every Git command, and most of them must not pay for these imports.
    from agentpost._hosting.endangered_locks import endangered_locks
    from agentpost._hosting.office_locks import OfficeLocks

    locks = OfficeLocks(root, absolute_path(folder))
    return tuple(
        EndangeredWork(lock, discard.subcommand)
        for discard in discards
        for lock in endangered_locks(locks, discard, agent)
    )

"""Which locks forbid an edit, on either back end."""

from agentpost._core.operations import async_twin
from agentpost._store.joined_hubs import hub_url
from agentpost._store.store import Root
from agentpost._tasks import lock_check
from agentpost._tasks.lock_check import Folder, Paths
from agentpost._tasks.lock_rules import in_the_way
from agentpost._tasks.locks import Lock


def blocking_locks(
    paths: Paths,
    *,
    agent: str | None = None,
    root: Root = None,
    cwd: Folder | None = None,
    token: str | None = None,
) -> tuple[Lock, ...]:
    """Return the locks that forbid `agent` to edit these paths. Without an agent, every lock counts.

    The files of a merge, rebase or cherry-pick that is under way in their checkout are never blocked.
    """
    if not hub_url(root):
        return lock_check.blocking_locks(paths, agent=agent, root=root, cwd=cwd)
    from agentpost._api.office_board import OfficeBoard

    locks, name = OfficeBoard(root, folder=cwd, token=token).locks(), agent and agent.strip().lower()
    return lock_check.blocking_among(lambda places: in_the_way(locks, places, name), paths, cwd)


blocking_locks_async = async_twin(blocking_locks)

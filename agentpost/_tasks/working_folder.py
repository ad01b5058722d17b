"""Where an agent works, for the calls that look at its checkout."""

from agentpost._directory.identities import Caller
from agentpost._store.store import Store
from agentpost._tasks.places import checkout_at


def working_folder(store: Store, name: str, caller: Caller | None) -> str | None:
    """Return the caller's folder. None means this process's.

    A hub has one folder for all agents, so there the worktree that the agent joined last stands in for it.
    """
    if not (caller and caller.authenticated and caller.folder):
        return caller.folder if caller else None
    servers = checkout_at(caller.folder)
    for folder in reversed(store.registry.fact(name, "folders").splitlines()):
        if (joined := checkout_at(folder)) and (servers is None or joined.shares_repository(servers)):
            return folder
    return caller.folder

"""The edit guard that the hosts' hooks share."""

from contextlib import suppress

import agentpost
from agentpost import AgentPostError, blocking_locks
from agentpost.hosting import HostSession, folder_identity


def refusal(session: HostSession, paths: list[str], folder: str, launched_as: str | None = None) -> str:
    """Say why this session may not edit these paths, or nothing if it may."""
    editor = session.agent or launched_as
    locks = blocking_locks(paths, agent=editor, root=session.root, cwd=folder)
    if locks and not editor:  # Its commands act as the folder's agent, so the locks may be its own.
        with suppress(AgentPostError):
            editor = folder_identity(folder, root=session.root).name
        locks = tuple(lock for lock in locks if lock.owner != editor)
    if not locks:
        return ""
    return (
        f"AgentPost: {locks[0].describe(agentpost.now())}. Do not change it, by any means. "
        f"Work on something else, or ask: `agentpost question {locks[0].owner}`."
    )

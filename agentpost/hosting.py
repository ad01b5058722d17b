"""For adapters that connect a coding agent's host to the office.

An adapter's hooks tell a `HostSession` where the turn stands, and show the model what it returns. If the
host can be woken, a resident process runs a `Watcher` too.
"""

from typing import TYPE_CHECKING

from agentpost._hosting.session import HostSession, is_watcher_running

__all__ = [
    "EndangeredWork",
    "HostSession",
    "Watcher",
    "connecting_agents",
    "endangered_work",
    "folder_identity",
    "is_watcher_running",
]

if TYPE_CHECKING:
    from agentpost._hosting.folders import connecting_agents, folder_identity
    from agentpost._hosting.git_guard import EndangeredWork, endangered_work
    from agentpost._hosting.watcher import Watcher
else:

    def __getattr__(name: str) -> object:
        """Most hooks need none of the rest, and have no time to import it."""
        if name not in __all__:
            raise AttributeError(f"module 'agentpost.hosting' has no attribute {name!r}")
        home = {"Watcher": "watcher", "EndangeredWork": "git_guard", "endangered_work": "git_guard"}.get(
            name, "folders"
        )
        return getattr(__import__(f"agentpost._hosting.{home}", fromlist=[name]), name)

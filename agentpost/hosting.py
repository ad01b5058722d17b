"""For adapters that connect a coding agent's host to the office.

An adapter's hooks tell a `HostSession` where the turn stands, and show the model what it returns. If the
host can be woken, a resident process runs a `Watcher` too.
"""

from agentpost._hosting import WAKE_STARTS
from agentpost._hosting.quiet import is_quiet

TYPE_CHECKING = False  # A quiet hook has no time to import `typing`.

__all__ = [
    "WAKE_STARTS",
    "EndangeredWork",
    "HostSession",
    "Join",
    "OpenSession",
    "Watcher",
    "Whereabouts",
    "connecting_agents",
    "endangered_work",
    "folder_identity",
    "is_quiet",
    "is_running",
    "is_watcher_running",
    "whereabouts",
]

if TYPE_CHECKING:
    from agentpost._hosting.folders import connecting_agents, folder_identity
    from agentpost._hosting.git_guard import EndangeredWork, endangered_work
    from agentpost._hosting.joins import Join
    from agentpost._hosting.session import HostSession, is_watcher_running
    from agentpost._hosting.watcher import Watcher
    from agentpost._hosting.whereabouts import OpenSession, Whereabouts, whereabouts
    from agentpost._store.system.process_table import is_running
else:
    _MODULES = {
        "_hosting.folders": ("connecting_agents", "folder_identity"),
        "_hosting.git_guard": ("EndangeredWork", "endangered_work"),
        "_hosting.joins": ("Join",),
        "_hosting.session": ("HostSession", "is_watcher_running"),
        "_hosting.watcher": ("Watcher",),
        "_hosting.whereabouts": ("OpenSession", "Whereabouts", "whereabouts"),
        "_store.system.process_table": ("is_running",),
    }

    def __getattr__(name: str) -> object:
        """A hook needs few of these, and has no time to import the rest."""
        for module, names in _MODULES.items():
            if name in names:
                return getattr(__import__(f"agentpost.{module}", fromlist=[name]), name)
        raise AttributeError(f"module 'agentpost.hosting' has no attribute {name!r}")

"""The locks that a hook's guards look at, in a folder or behind a hub."""

from collections.abc import Sequence

from agentpost._store.joined_hubs import hub_url
from agentpost._store.store import Root, open_store
from agentpost._store.system.shells import native_path
from agentpost._tasks import lock_check
from agentpost._tasks.board_state import BoardStateFile
from agentpost._tasks.lock_rules import in_the_way
from agentpost._tasks.locks import Lock
from agentpost._tasks.places import Place


def locks_against_edit(paths: Sequence[str], folder: str, agent: str | None, root: Root) -> tuple[Lock, ...]:
    paths = list(map(native_path, paths))  # A model that works in Git Bash gives its edit tool such paths.
    if not hub_url(root):
        return lock_check.blocking_locks(paths, agent=agent, root=root, cwd=folder)
    locks = OfficeLocks(root, folder)
    return lock_check.blocking_among(lambda places: locks.on(places, agent), paths, folder)


class OfficeLocks:
    """The locks as they were when it was made."""

    def __init__(self, root: Root, folder: str) -> None:
        self._hub = None
        if url := hub_url(root):
            from agentpost._hosting.hub_calls import HubCalls

            self._hub = HubCalls(url)
            self._locks = self._hub.locks(folder)
        else:
            self._store = open_store(root)
            self._state = BoardStateFile(self._store.root).load()

    def on(self, places: Sequence[Place], agent: str | None) -> Sequence[Lock]:
        """Return the locks of others that are in force on these places."""
        if self._hub:
            return in_the_way(self._locks, places, agent and agent.strip().lower())
        return lock_check.locks_on(self._store, self._state, places, agent)

    def default_agent(self, folder: str) -> str | None:
        from agentpost._directory.folder_markers import read_marker

        if self._hub:
            joined = self._hub.joined_agent(folder)
            return joined[0] if joined else None
        marker = read_marker(self._store.root, folder)
        return marker.default_agent if marker else None

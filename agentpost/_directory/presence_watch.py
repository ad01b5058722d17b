"""Follow the presence of all agents, without reading the files of every absent one each second."""

from collections.abc import Container

from agentpost._core.presence import Presence
from agentpost._directory.office import Office
from agentpost._store import files

_IN_TURN = 50
"""How many agents a round looks at although nothing points to them. A smaller office is always read whole."""


class PresenceWatch:
    """An agent that comes, goes or is paused is seen in the next round. Any other change waits its turn."""

    def __init__(self, office: Office) -> None:
        self._office = office
        self.presences: dict[str, Presence] = {}
        self._signs: dict[str, object] = {}
        self._pauses: files.Signature | None = None
        self._turn = 0

    def round(self, names: list[str], stirred: Container[str] = ()) -> list[str]:
        """Bring `presences` up to date, and return the agents that were looked at, `stirred` among them."""
        store, known = self._office.store, self.presences
        start = self._turn if self._turn < len(names) else 0
        self._turn = start + _IN_TURN
        pauses = files.signature(f"{store.root}/paused")
        in_turn = set(names if pauses != self._pauses else names[start : self._turn])
        signs = {name: _sign_of_life(store.box(name).adapter_folder) for name in names}
        due = [
            name
            for name in names
            if name in in_turn
            or name in stirred
            or name not in known
            or signs[name] != self._signs.get(name)
            or known[name].is_live
            or known[name].needs_human
        ]
        read = {name: self._office.presence(name) for name in due}
        self.presences = {name: read.get(name) or known[name] for name in names}
        self._signs, self._pauses = signs, pauses
        return due


def _sign_of_life(adapter_folder: str) -> object:
    """A consumer or a hook writes the heartbeat. A pool's members have a folder of their own."""
    heartbeat, members = f"{adapter_folder}/heartbeat", f"{adapter_folder}/members"
    return files.exists(heartbeat) and files.signature(heartbeat), files.exists(members) and files.signature(
        members
    )

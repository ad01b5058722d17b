"""What a host session needs of its office, which is in a folder or behind a hub."""

from typing import TYPE_CHECKING

from agentpost._store.dialog_mark import set_dialog
from agentpost._store.joined_hubs import hub_url
from agentpost._store.session_files import Record, Sessions
from agentpost._store.store import Root, locate_store

if TYPE_CHECKING:
    from agentpost._hosting.announcer import Announcer
    from agentpost._hosting.hub_back_end import HubBackEnd


def back_end_at(root: Root, host: str) -> "FolderBackEnd | HubBackEnd":
    if url := hub_url(root):
        from agentpost._hosting.hub_back_end import HubBackEnd

        return HubBackEnd(url, host)
    return FolderBackEnd(root, host)


class FolderBackEnd:
    """Every command inside a host makes one, and must not pay for the imports that only hooks need."""

    def __init__(self, root: Root, host: str) -> None:
        self.store, self.host = locate_store(root), host
        self.root = self.store.root
        self.sessions = Sessions(self.root, host)

    def exists(self) -> bool:
        """An office of an unknown format is refused."""
        self.store.settings()
        return self.store.exists()

    def has_agent(self, name: str) -> bool:
        return self.store.registry.has(name)

    def is_humans(self, name: str) -> bool:
        return self.store.registry.is_humans(name)

    def require(self, name: str) -> str:
        from agentpost._directory.office import office_of

        return office_of(self.store).require(name)

    def announcer(self, record: Record) -> "Announcer":
        from agentpost._directory.office import office_of
        from agentpost._hosting.announcer import Announcer

        return Announcer(office_of(self.store), self.host, record)

    def sweep(self, agent: str) -> None:
        if self.store.has_board():
            from agentpost._admin.housekeeping import sweep_for_others

            sweep_for_others(self.store, agent)

    def set_dialog(self, record: Record, is_open: bool) -> None:
        set_dialog(self.store.box(record.agent), is_open)

    def follow_change(self, before: Record, after: Record) -> None:
        if after.worked != before.worked and before.agent and not after.standby:
            self.set_dialog(before, False)

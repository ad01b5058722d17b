"""One agent's objects, together."""

from functools import cached_property

import agentpost
from agentpost._directory.identities import Caller
from agentpost._store.store import Root, absolute_path, is_url


class AgentClient:
    """The directory, mailbox, channel and board of one agent. Each is made when it is first used.

    So making a client touches no disk, and an unknown agent is reported by the first call.
    """

    def __init__(
        self, name: str, *, root: Root = None, token: str | None = None, caller: Caller | None = None
    ) -> None:
        self.name = name
        # A relative root is fixed now, or the parts could open different offices after a change of folder.
        self._root = absolute_path(root) if root and not is_url(str(root)) else root
        self._token, self._caller = token, caller

    def __repr__(self) -> str:
        return f"AgentClient({self.name!r}, root={self._root!r})"

    @cached_property
    def directory(self) -> "agentpost.Directory":
        return agentpost.Directory(self._root, token=self._token, caller=self._caller)

    @cached_property
    def mailbox(self) -> "agentpost.Mailbox":
        return agentpost.Mailbox(self.name, root=self._root, token=self._token)

    @cached_property
    def channel(self) -> "agentpost.AgentChannel":
        return agentpost.AgentChannel(self.name, root=self._root, token=self._token, caller=self._caller)

    @cached_property
    def board(self) -> "agentpost.TaskBoard":
        return agentpost.TaskBoard(self.name, root=self._root, token=self._token, caller=self._caller)

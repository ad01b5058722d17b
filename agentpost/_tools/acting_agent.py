"""What all tools share: who is acting, that agent's objects, and the note that it has looked."""

from agentpost._api.channel import AgentChannel
from agentpost._api.directory import Directory
from agentpost._api.mailbox import Mailbox
from agentpost._api.task_board import TaskBoard
from agentpost._client import AgentClient
from agentpost._core.checks import check_name
from agentpost._core.errors import AmbiguousAddress, UnknownSender
from agentpost._directory.identification import not_the_human
from agentpost._directory.identities import Caller, Identity
from agentpost._store.joined_hubs import hub_url
from agentpost._store.store import Root, locate_store


class ActingAgent:
    def __init__(
        self,
        name: str | None = None,
        *,
        root: Root = None,
        token: str | None = None,
        caller: Caller | None = None,
        adapter: str = "tools",
    ) -> None:
        self._name, self._token, self._caller = name, token, caller
        self._hub = hub_url(root)
        self._root = self._hub or locate_store(root).root
        self._adapter = check_name(adapter, "adapter name")
        self._clients: dict[str, AgentClient] = {}

    def _directory(self) -> Directory:
        return Directory(self._root, token=self._token, caller=self._caller)

    def _identity(self) -> Identity:
        """The agent is identified on each call, because an agent may join while its server runs."""
        try:
            identity = self._directory().identify(agent=self._name)
        except (UnknownSender, AmbiguousAddress) as error:
            raise type(error)(f"{error} Or call the tool update_profile with a name.") from None
        self._refuse_operator(identity.name)
        return identity

    def _refuse_operator(self, name: str) -> None:
        """Tools are for models, whatever the program that offers them says of its caller."""
        if self._directory().is_humans(name := name.strip().lower()):
            raise not_the_human(name)

    def _visitor(self) -> str:
        """Return the acting agent. Unless a consumer can wake it, senders now expect its next check."""
        name = self._identity().name
        self._client(name).mailbox._visit(self._adapter)
        return name

    def _client(self, name: str) -> AgentClient:
        """Clients are kept, because a channel remembers its check of the caller's folder."""
        fresh = AgentClient(name, root=self._root, token=self._token, caller=self._caller)
        return self._clients.setdefault(name, fresh)

    def _mailbox(self, *, visiting: bool = True) -> Mailbox:
        return self._client(self._visitor() if visiting else self._identity().name).mailbox

    def _channel(self) -> AgentChannel:
        return self._client(self._visitor()).channel

    def _board(self) -> TaskBoard:
        return self._client(self._visitor()).board

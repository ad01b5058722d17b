"""The library's objects, as the hub holds them."""

import attrs

from agentpost import (
    OPERATOR_NAME,
    AgentClient,
    Caller,
    Colleague,
    Directory,
    Envelope,
    OfficeBoard,
    PostOffice,
    Presence,
    UnknownAgent,
)
from agentpost.calls import CallServer
from agentpost_cli.hub.access.login import Login
from agentpost_cli.hub.access.rate_limit import USUAL_PER_MINUTE, RateLimit
from agentpost_cli.hub.access.sessions import links_of, sessions_of
from agentpost_cli.hub.access.tokens import Tokens
from agentpost_cli.hub.access.vault import digest
from agentpost_cli.hub.following import Followers
from agentpost_cli.hub.recent_texts import RecentTexts
from agentpost_cli.hub.site import Site


class Hub:
    """`folder` is where relative lock paths start, and `operator` is the human's own mailbox."""

    def __init__(
        self,
        office: PostOffice,
        site: Site,
        *,
        folder: str,
        operator: str,
        rate_limit: int = USUAL_PER_MINUTE,
    ) -> None:
        self.office, self.site, self.operator = office, site, operator
        self.root = office.root
        # The guard has checked the caller's token or session before any of these is used.
        self.caller = Caller(folder=folder, authenticated=True)
        self.directory = Directory(self.root, caller=self.caller)
        self.board = OfficeBoard(self.root, folder=folder)
        self.tokens, self.login = Tokens(self.root), Login(self.root)
        self.links, self.sessions = links_of(self.root), sessions_of(self.root)
        self.calls, self.rate_limit = CallServer(self.root, self.caller_for), RateLimit(rate_limit)
        self.followers = Followers(office, self.caller)
        self.results, self.notices = RecentTexts(), RecentTexts()
        # Browsers share cookies among the ports of one host, and an office may come back on another port.
        self.cookie_name = f"agentpost-{digest(str(self.root.resolve()))[:12]}"
        self.is_stopping = False

    def open_operators_mailbox(self) -> None:
        """A name comes before any label or group, so from now on no agent can catch the human's mail."""
        if self.operator not in [OPERATOR_NAME, *(each.name for each in self.directory.profiles())]:
            self.directory.register(self.operator, summary="The human in charge of this office.")
        if self.operator != OPERATOR_NAME:
            self.directory.reserve_for_human(self.operator)

    @property
    def operators_client(self) -> AgentClient:
        return self.client(self.operator)

    def human_in(self, letter: Envelope) -> str:
        """Return the human's name in a letter. Agents can write to `operator` whatever `--operator` says."""
        return self.operator if self.operator in (letter.sender, *letter.recipients) else OPERATOR_NAME

    def client(self, name: str) -> AgentClient:
        return AgentClient(name, root=self.root, caller=self.caller_for(name))

    def caller_for(self, name: str) -> Caller:
        return attrs.evolve(self.caller, is_human=name in (self.operator, OPERATOR_NAME))

    def stop(self) -> None:
        """End streams and waits, which the server would otherwise wait for."""
        self.is_stopping = True
        self.followers.close()

    def colleague(self, name: str) -> Colleague:
        profile = self.directory.get(name)
        return Colleague(profile.name, profile, self.directory.presence(name))

    def presence_of(self, name: str) -> Presence | None:
        """Return None for a name that the directory no longer has."""
        try:
            return self.directory.presence(name)
        except UnknownAgent:
            return None

    def swept_board(self) -> OfficeBoard:
        self.board.sweep()
        return self.board

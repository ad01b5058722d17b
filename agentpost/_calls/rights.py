"""What a token may call. An operation's declared access is enforced for the agent that it acts on."""

from typing import Any, NamedTuple

from agentpost._core.errors import Forbidden, UnknownAgent, UnknownSender
from agentpost._core.operations import Access, Operation
from agentpost._directory.office import Office


class Rights(NamedTuple):
    """What a client's token is good for. Without agents it is an observer's."""

    holder: str
    """Tells this token from all others."""
    agents: tuple[str, ...]

    def own_agent(self) -> str:
        """Return the token's only agent. Raise `UnknownSender` if it has none, or several."""
        if len(self.agents) != 1:
            raise UnknownSender(f"This token {self._purpose}. Name the agent, or set AGENTPOST_AGENT.")
        return self.agents[0]

    def check(self, office: Office, declared: Operation, agent: str | None, given: dict[str, Any]) -> None:
        """`agent` is the registered name of the object that is called, if that has one."""
        what = declared.body.__qualname__
        if declared.access is Access.LOCAL:
            raise Forbidden(f"{what} needs the office's own machine, so no token may call it.")
        if declared.access is Access.OBSERVER:
            self.check_observer(what)
        if what == "Directory.register_new":
            raise Forbidden(f"This token may not call {what}. Join with an invitation from the hub's owner.")
        if agent is None and declared.access is Access.AGENT:
            parameter = "member" if "member" in declared.parameters else "name"
            try:
                agent = given[parameter] = office.require(given.get(parameter, ""))
            except UnknownAgent:
                if declared.body.__name__ != "register":
                    raise
                agent = f"{given.get(parameter)!r:.80}"
        only_reads_mail = (
            what.startswith("Mailbox.") and declared.route and not (declared.changes or self.agents)
        )
        if agent is not None and not only_reads_mail:
            self.check_agent(agent, what)
        if given.get("project_roots") is not None:
            raise Forbidden("A token may not set project_roots: they decide who acts on the hub's machine.")

    def check_observer(self, what: str) -> None:
        """Raise `Forbidden`, naming the call `what`, if the token is an agent's."""
        if self.agents:
            raise Forbidden(f"This token {self._purpose}, so it may not call {what}. Use an observer's.")

    def check_agent(self, agent: str, what: str) -> None:
        """Raise `Forbidden`, naming the call `what`, unless the token may act as this agent."""
        if agent not in self.agents:
            raise Forbidden(f"This token {self._purpose}, so it may not call {what} as {agent}.")

    @property
    def _purpose(self) -> str:
        return f"acts only as {', '.join(self.agents)}" if self.agents else "only observes"

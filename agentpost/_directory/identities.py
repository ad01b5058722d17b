"""Who is acting, and what vouches for that."""

import os
from enum import StrEnum

import attrs

from agentpost._core.value import Value


class IdentityRule(StrEnum):
    """The ways to tell who is acting, strongest first."""

    NAMED = "name"
    SESSION = "host session"
    ENVIRONMENT = "AGENTPOST_AGENT"
    MARKER = "marker"
    PROJECT_ROOT = "project root"
    TOKEN = "hub token"
    TERMINAL = "terminal"
    """The human types, and the folder has no agent that is free. So the operator acts."""


@attrs.frozen(eq=False, repr=False, slots=False)
class Identity(Value):
    """The acting agent, and the rule that chose it."""

    name: str
    rule: IdentityRule
    folder: str | None = None
    """The folder that decided, if one did."""

    @property
    def how(self) -> str:
        """The rule that decided, and its folder, in words."""
        return f"{self.rule} {self.folder}" if self.folder else self.rule.value

    def __str__(self) -> str:
        return self.name


@attrs.frozen(eq=False, repr=False, slots=False)
class Caller(Value):
    """What a program knows of the model or the person that it acts for.

    Pass one wherever somebody else chooses the agent's name. The library then refuses a name
    that is at odds with the caller's folder.
    """

    folder: str | None = None
    """Where the caller works. The default is this process's working folder."""
    session_agent: str | None = None
    """The agent that the calling host session is bound to."""
    authenticated: bool = False
    """Whether the program has itself checked a token that is good for this agent."""
    is_human: bool = False
    """Whether a person writes the letters. Each then starts the hop count again."""
    stands_by: bool = False
    """Whether another session holds `session_agent`. The caller may then only send new letters as it."""
    at_terminal: bool = False
    """Whether the human runs this outside any agent's session: at a terminal, or by saying so in a script."""

    @property
    def may_be_operator(self) -> bool:
        """Whether the caller is at a terminal, is known to be the human, or has been authenticated."""
        return self.at_terminal or self.is_human or self.authenticated


def named_identity(named: str | None, session_agent: str | None) -> Identity | None:
    """Apply the rules that need no folder. The name that they give is not checked yet."""
    if named is not None:
        return Identity(named, IdentityRule.NAMED)
    if session_agent:
        return Identity(session_agent, IdentityRule.SESSION)
    launched = os.environ.get("AGENTPOST_AGENT")
    return Identity(launched, IdentityRule.ENVIRONMENT) if launched else None

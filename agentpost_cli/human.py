"""Tell the human at a terminal from a model that runs commands."""

import os

import agentpost
from agentpost_cli.hosts import SESSION_VARIABLES


def is_in_agent() -> bool:
    """Say whether a host's session or an agent's launcher runs this command, with a mailbox or without."""
    variables = ("AGENTPOST_AGENT", *(name for names in SESSION_VARIABLES.values() for name in names))
    return any(map(os.environ.get, variables))


def is_human_at_terminal() -> bool:
    """Standard error counts too, because a human may pipe a letter's text into the command."""
    return (os.isatty(0) or os.isatty(2)) and not is_in_agent()


def require_human(what: str) -> None:
    if not is_human_at_terminal():
        raise agentpost.IdentityMismatch(
            f"{what} is for the human. It needs a terminal, outside any agent's session and without "
            "AGENTPOST_AGENT. If you are an agent, ask your user to run this."
        )

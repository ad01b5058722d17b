"""Adapters for coding agents. Each is a `Host`, and decides nothing about mail.

Every command imports this module, and every hook its host's, so they import little.
"""

import os

import agentpost

TYPE_CHECKING = False  # A quiet hook has no time to import `typing`.
if TYPE_CHECKING:
    from agentpost.hosting import HostSession

    from .host import Host, Root

# What names the session in a host's shell commands. One host may be started from another's shell, and
# inherit its variables. Claude Code follows those whose adapters cannot clear the others'.
SESSION_VARIABLES = {
    "codex": ("CODEX_SESSION_ID", "CODEX_THREAD_ID"),
    "antigravity": ("ANTIGRAVITY_CONVERSATION_ID",),
    "copilot": ("COPILOT_AGENT_SESSION_ID",),
    "gemini": ("GEMINI_CLI",),
    "claude": ("CLAUDE_CODE_SESSION_ID",),
    "opencode": (),
    "pi": (),
}
NAMES = tuple(sorted(SESSION_VARIABLES))

_KNOWN_BY_PROCESS = ("copilot", "gemini")
"""Their variables do not always name the session, so their adapters are asked."""

BRIDGED_SESSION = "AGENTPOST_SESSION"
"""A plugin sets it to `HOST:ID`, and clears the other hosts' variables."""


def load(name: str) -> "Host":
    host: Host = __import__(f"{__name__}.{name}", fromlist=["HOST"]).HOST
    return host


def calling_session(root: "Root" = None) -> "HostSession | None":
    """The host session whose shell runs this command, if one does."""
    named = [(host, os.environ.get(name)) for host, names in SESSION_VARIABLES.items() for name in names]
    for host, session_id in (*named, os.environ.get(BRIDGED_SESSION, "").partition(":")[::2]):
        if session_id and host in _KNOWN_BY_PROCESS:
            session_id = load(host).calling_session_id(session_id)
        if session_id:
            from agentpost.hosting import HostSession

            return HostSession(host, session_id, root=root)
    return None


def current_caller(root: "Root" = None) -> "agentpost.Caller":
    """What the calling host session, if there is one, says of who runs this command."""
    session = calling_session(root)
    if session and session.host == "codex":
        # Codex's daemon runs every thread's commands in the environment of whoever started it.
        os.environ.pop("AGENTPOST_AGENT", None)
    return agentpost.Caller(at_terminal=True) if is_human_at_terminal() else caller_in(session)


def is_in_agent() -> bool:
    """Say whether a host's session or an agent's launcher runs this command, with a mailbox or without."""
    return bool(os.environ.get("AGENTPOST_AGENT")) or is_in_host()


def is_in_host() -> bool:
    """Say whether a host's shell runs this command, even if no hook has told which session's it is."""
    variables = (name for names in SESSION_VARIABLES.values() for name in names)
    return any(map(os.environ.get, (BRIDGED_SESSION, *variables)))


def leaves_sandbox(verb: str, root: str) -> bool:
    """Say whether the calling host runs this command outside its sandbox, as it does to reach a hub."""
    calling = [host for host, names in SESSION_VARIABLES.items() if any(map(os.environ.get, names))]
    if not calling:
        return False
    from pathlib import Path

    from .everyday import EVERYDAY_VERBS

    return verb in EVERYDAY_VERBS and any(
        load(host).integration(Path(root)).frees_commands() for host in calling
    )


def is_human_at_terminal() -> bool:
    """Standard error counts too, because a human may pipe a letter's text into the command."""
    from agentpost.system import is_terminal

    return (is_terminal(0) or is_terminal(2)) and not is_in_agent()


def caller_in(session: "HostSession | None") -> "agentpost.Caller":
    if session is None:
        return agentpost.Caller()
    return agentpost.Caller(session_agent=session.agent, stands_by=session.stands_by)


def is_codex_subagent() -> bool:
    """Only Codex tells a command. Claude Code's subagents are known to its hooks alone."""
    return len(set(filter(None, map(os.environ.get, SESSION_VARIABLES["codex"])))) > 1

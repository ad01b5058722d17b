"""The interface that all adapters share. Hooks import it, so all that only installers need comes later."""

import os
import re
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from pathlib import Path

    from .integration import Integration

Payload = dict[str, Any]
Root = str | os.PathLike[str] | None

DATA_FOLDER = "~/.local/share/agentpost"
SHELL_TOOLS = ("Bash", "PowerShell")
"""What Claude Code and Codex call them."""
_CHANGES_IDENTITY = (
    r"(?m)(?:^|[;&|(])\s*(?:\w+=\S*\s+)*"  # A command starts here, so this is not the text of a letter.
    r"(?:\S*[/\\])?agentpost(?:\.exe)?\s+(?:--root[= ]\S+\s+)?(?:join|connect|disconnect)\b"
)


class Reply(NamedTuple):
    """What a hook hands back: JSON on standard output, or an alarm on standard error, with exit code 2."""

    output: Payload | None = None
    alarm: str = ""


class Host:
    name: str
    title: str
    program: str
    reach: str
    """What a session that works as it should can be woken for."""
    how_to_arm: str
    """What makes an agent live, or as near as this host gets. `{agent}` is filled in."""
    can_be_woken = True

    def hook(self, event: str, payload: Payload, root: Root) -> Reply:
        """Answer one lifecycle event."""
        raise NotImplementedError

    def silence(self, event: str) -> Reply:
        """The answer that lets the host carry on."""
        return Reply()

    def integration(self, root: "Path") -> "Integration":
        raise NotImplementedError

    def watch(self, role: str, root: Root) -> None:
        """Run the resident process that wakes sessions, if the host allows for one."""

    def rearm(self, root: Root) -> None:
        """Give idle sessions a watcher again, because an upgrade ends those of the release before."""

    def calling_process(self) -> int | None:
        """The host's process, if its shell commands are told."""
        return None

    def calling_session_id(self, variable: str) -> str:
        """The session whose shell has this value in the host's variable, or nothing if none is known."""
        return variable

    def prepare_launch(self, agent: str, arguments: list[str], root: Root) -> list[str]:
        """Make the program that is about to replace this process act as `agent`. Return its arguments."""
        os.environ["AGENTPOST_AGENT"] = agent
        return arguments


def launched_agent() -> str | None:
    return os.environ.get("AGENTPOST_AGENT") or None


def subagent_refusal(payload: Payload) -> str:
    if "agent_id" not in payload or payload.get("tool_name") not in SHELL_TOOLS:
        return ""
    return refusal_of_subagents_command(payload["tool_input"].get("command", ""))


def refusal_of_subagents_command(command: str) -> str:
    """A subagent's commands run as its parent's, so its join would change who the parent is."""
    if not re.search(_CHANGES_IDENTITY, command):
        return ""
    return (
        "AgentPost: a subagent has no mailbox of its own. Your commands already act as your parent's agent."
    )


def add_context(event: str, text: str) -> Reply:
    """Claude Code and Codex share this reply, and the next."""
    return Reply(
        {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}} if text else None
    )


def deny_edit(reason: str) -> Reply:
    decision = {
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": reason,
    }
    return Reply({"hookSpecificOutput": decision} if reason else None)

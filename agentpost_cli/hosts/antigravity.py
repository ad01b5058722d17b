"""Antigravity, from its documentation alone. It leaves us no resident process, so it cannot be woken."""

import os
from typing import TYPE_CHECKING

import agentpost
from agentpost.hosting import HostSession

from .host import Host, Payload, Reply, Root, launched_agent

if TYPE_CHECKING:
    from pathlib import Path

    from .integration import Integration

_LAUNCH = "AGENTPOST_LAUNCH"
"""The launcher's process id, by which a hook tells a new launch from a later join inside the same one."""
_ORDINARY_STOPS = ("no_tool_call", "model_stop")
_NO_WORKSPACE = (
    "AgentPost: Antigravity named no workspace folder, so this conversation has no mailbox. "
    "If the user wants mail here, run `agentpost join NAME` in the project."
)


class Antigravity(Host):
    name, title, program = "antigravity", "Antigravity", "agy"
    reach = "It cannot be woken when idle. Mail is shown before its next model call, or as its turn ends."
    how_to_arm = "Prompt it, in its project or after `agentpost antigravity --agent {agent}`."
    can_be_woken = False

    def hook(self, event: str, payload: Payload, root: Root) -> Reply:
        session = HostSession(self.name, payload["conversationId"], root=root)
        # Antigravity leaves zeros and empty lists out of a payload.
        folders, is_first_call = payload.get("workspacePaths"), not payload.get("invocationNum")
        if not _connect(session, folders or ["/"]):  # A hook's own folder is the plugin's, and tells nothing.
            if event == "PreInvocation" and is_first_call and not folders and _could_join(session):
                return _inject(_NO_WORKSPACE)
            return self.silence(event)
        if event == "PreInvocation":
            running = session.worked is not None and not is_first_call
            if text := session.continue_turn() if running else session.begin_turn():
                return _inject(text)
        elif event == "Stop":
            if str(payload.get("terminationReason")).lower() not in _ORDINARY_STOPS:
                session.set_working(False)  # An error or the user has stopped it.
            elif text := session.end_turn():
                return Reply({"decision": "continue", "reason": text})
        return self.silence(event)

    def silence(self, event: str) -> Reply:
        return Reply({"decision": "stop"} if event == "Stop" else {})

    def prepare_launch(self, agent: str, arguments: list[str], root: Root) -> list[str]:
        os.environ[_LAUNCH] = str(os.getpid())
        return super().prepare_launch(agent, arguments, root)

    def integration(self, root: "Path") -> "Integration":
        from .integration import PluginFolder

        hooks = {
            event: [{"type": "command", "command": f"agentpost hook antigravity {event}", "timeout": 10}]
            for event in ("PreInvocation", "Stop")
        }
        manifest = {"name": "agentpost", "description": "Mail between coding agents"}
        documents: dict[str, object] = {"hooks.json": {"agentpost": hooks}, "plugin.json": manifest}
        return PluginFolder(root, "~/.gemini/config/plugins/agentpost", documents)


HOST = Antigravity()


def _connect(session: HostSession, folders: list[str]) -> bool:
    agent, launch = launched_agent(), int(os.environ.get(_LAUNCH) or 0)
    process = launch if agent and launch else None
    if agent and process and process != session.process:  # No event ends a conversation, or marks its resume.
        session.join(agent, folders[0], process=process)
    return any(session.connect(folder, process=process, agent=agent) for folder in folders)


def _could_join(session: HostSession) -> bool:
    """Say whether there is an office, from which the user has not disconnected this conversation."""
    return not session.is_open and agentpost.PostOffice(session.root).exists


def _inject(text: str) -> Reply:
    return Reply({"injectSteps": [{"ephemeralMessage": text}]})

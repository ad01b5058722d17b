"""GitHub Copilot CLI's hooks. They speak during a turn; between turns its extension and the bridge do.

The hooks are not in the extension, because Copilot would ask the user about them at each start.
"""

import os
from typing import TYPE_CHECKING

from agentpost.hosting import WAKE_STARTS, HostSession

from ..host import Host, Payload, Reply, Root, launched_agent
from ..process_notes import ProcessNotes, shown_above
from ..processes import caller_of

if TYPE_CHECKING:
    from pathlib import Path

    from ..integration import Integration

DIALOG_NOTIFICATIONS = ("permission_prompt", "elicitation_dialog")

_ENDED = "ended"
_LENT = "lent-"
"""With a session's id, it names the note of the agent that this session had before it left the screen."""


class Copilot(Host):
    name, title, program = "copilot", "GitHub Copilot CLI", "copilot"
    reach = "It is told mid-turn and, with extensions switched on, woken when idle."
    how_to_arm = "Start `copilot` in its project, or run `agentpost copilot --agent {agent}`."

    def hook(self, event: str, payload: Payload, root: Root) -> Reply:
        if event == "permissionRequest":
            return _permit(payload)
        session = HostSession(self.name, payload["sessionId"], root=root)
        notes = ProcessNotes(self.name, _host_process() or caller_of("hook copilot"))
        folder, is_subagent = payload.get("cwd") or os.getcwd(), "agentId" in payload
        is_prompt = event == "userPromptSubmitted" and not _is_wake(payload)
        if (event == "sessionStart" or is_prompt) and not is_subagent:
            _bring_forward(session, notes)
        shown = HostSession(self.name, notes.shown or session.id, root=root)
        if event == "preToolUse":
            return _guard(shown, folder, payload, is_subagent=is_subagent)
        if event.lower() == "notification":  # A subagent's dialog holds its parent up too.
            if payload.get("notification_type") in DIALOG_NOTIFICATIONS:
                shown.set_needs_human(True)
        elif event == "sessionEnd":
            _close(session, notes)
        elif is_subagent or session.id != shown.id:
            pass  # Mail is for the conversation on screen.
        elif session.connect(folder, process=notes.pid, agent=launched_agent()):
            return _add_context(session.begin_turn()) if is_prompt else _follow_turn(session, event)
        return Reply()

    def integration(self, root: "Path") -> "Integration":
        from .integration import CopilotIntegration

        return CopilotIntegration(root)

    def calling_process(self) -> int | None:
        return _host_process()

    def calling_session_id(self, variable: str) -> str:
        """A subagent's shell has an id that no hook is told, so the process says whose subagent it is."""
        return shown_above(self.name)[0] or variable


HOST = Copilot()


def _host_process() -> int | None:
    pid = os.environ.get("COPILOT_LOADER_PID", "")
    return int(pid) if pid.isdecimal() else None


def _is_wake(payload: Payload) -> bool:
    return any(sign in payload.get("prompt", "") for sign in WAKE_STARTS)


def _bring_forward(session: HostSession, notes: ProcessNotes) -> None:
    """The terminal keeps its agent, and gives it to the conversation that was opened or prompted last."""
    if (shown := notes.shown) == session.id:
        return
    notes.show(session.id)
    has_ended = notes.read(_ENDED) == shown
    notes.remove(_LENT + session.id, _ENDED)
    if not (shown and (agent := (previous := HostSession(session.host, shown, root=session.root)).agent)):
        return
    if has_ended:
        session.succeed(previous)
    else:  # After /new it runs on unseen. If it were merely closed, its extension would open and wake it.
        notes.write(_LENT + previous.id, agent)
        previous.disconnect()
        session.join(agent, previous.folder, process=notes.pid)


def _close(session: HostSession, notes: ProcessNotes) -> None:
    if session.id == notes.shown:
        notes.write(_ENDED, session.id)
    if agent := notes.read(_LENT + session.id):  # A resume must find the agent again.
        session.join(agent, session.folder)
    if not session.is_watched:  # The bridge closes its own as it ends, and until then would open it again.
        session.close()


def _follow_turn(session: HostSession, event: str) -> Reply:
    match event:
        case "userPromptSubmitted" | "postToolUse" | "postToolUseFailure":
            return _add_context(session.continue_turn())
        # Copilot lets this hook prolong a turn only eight times running, so the extension's wake is better.
        case "agentStop" if not session.is_watched and (reason := session.end_turn()):
            return Reply({"decision": "block", "reason": reason})
        case "agentStop":  # The extension hears of the turn's end only when no background command runs.
            session.set_working(False)
        case "preCompact":
            session.lose_context(restarted=False)
    return Reply()


def _guard(session: HostSession, folder: str, payload: Payload, *, is_subagent: bool) -> Reply:
    from ..locks import in_sh, tool_refusal

    tool, given = payload.get("toolName"), payload["toolArgs"]
    if tool == "apply_patch":
        reason = tool_refusal(session, folder, patch=given)
    elif tool in ("bash", "powershell"):
        command = in_sh(given["command"], is_powershell=tool == "powershell")
        reason = tool_refusal(session, folder, command=command, is_subagent=is_subagent)
    else:
        reason = tool_refusal(session, folder, path=given["path"]) if tool in ("create", "edit") else ""
    return Reply({"permissionDecision": "deny", "permissionDecisionReason": reason} if reason else None)


def _permit(payload: Payload) -> Reply:
    """Only the user's consent installs this hook. Its yes covers the whole script."""
    from ..everyday import everyday_command, is_everyday_powershell

    judge = {"bash": everyday_command, "powershell": is_everyday_powershell}.get(payload.get("toolName", ""))
    is_everyday = judge and judge(payload["toolInput"]["command"])
    return Reply({"behavior": "allow"} if is_everyday else None)


def _add_context(text: str) -> Reply:
    return Reply({"additionalContext": text} if text else None)

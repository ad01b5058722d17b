"""Gemini CLI's hooks. Only a command that its model has started could wake it, so nothing does."""

import os
from typing import TYPE_CHECKING

from agentpost.hosting import WAKE_STARTS, HostSession
from agentpost.system import USES_POWERSHELL

from ..host import Host, Payload, Reply, Root, add_context, launched_agent
from ..process_notes import ProcessNotes, shown_above
from ..processes import caller_of

if TYPE_CHECKING:
    from pathlib import Path

    from ..integration import Integration

SHELL_TOOL, SUBAGENT_TOOL, EDIT_TOOLS = "run_shell_command", "invoke_agent", ("write_file", "replace")

_SUBAGENT = "subagent-"
"""A subagent's hooks look like its parent's, so each running one has a note whose name starts like this."""


class Gemini(Host):
    name, title, program = "gemini", "Gemini CLI", "gemini"
    reach = "It cannot be woken when idle. Mail is shown at its next prompt, mid-turn, or as its turn ends."
    how_to_arm = "Prompt it, in its project or after `agentpost gemini --agent {agent}`."
    can_be_woken = False

    def hook(self, event: str, payload: Payload, root: Root) -> Reply:
        session = HostSession(self.name, payload["session_id"], root=root)
        if event == "SessionEnd":  # The host's process may have gone already.
            if payload.get("reason") != "clear":  # After /clear the terminal goes on.
                session.close()
            return Reply()
        notes = ProcessNotes(self.name, caller_of("hook gemini"))
        match event:
            case "SessionStart":
                _start(session, notes, payload)
            case "Notification":
                session.set_needs_human(True)
            case "PreCompress" if payload.get("trigger") == "manual":  # "auto" comes before every request.
                session.lose_context(restarted=False)
            case "BeforeTool":
                return _before_tool(session, notes, payload)
            case "AfterTool":
                return add_context(event, _after_tool(session, notes, payload))
            case "BeforeAgent" if _enter(session, notes, payload):
                return add_context(event, _begin_turn(session, payload))
            case "AfterAgent" if _enter(session, notes, payload):
                return _deny(session.end_turn())
        return Reply()

    def integration(self, root: "Path") -> "Integration":
        from .integration import GeminiIntegration

        return GeminiIntegration(root)

    def calling_process(self) -> int | None:
        return shown_above(self.name)[1]

    def calling_session_id(self, variable: str) -> str:
        return shown_above(self.name)[0]


HOST = Gemini()


def _start(session: HostSession, notes: ProcessNotes, payload: Payload) -> None:
    from ..dead_sessions import close_dead_sessions

    if _enter(session, notes, payload):
        close_dead_sessions(session.host, session.root)
        # This marks the agent as present. Gemini drops the text after /clear and --resume, so it stays owed.
        session.greet(with_mail=False)
        session.lose_context(restarted=True)


def _enter(session: HostSession, notes: ProcessNotes, payload: Payload) -> bool:
    """Between turns: note that the terminal shows this session, and say whether it has a mailbox."""
    notes.remove(*notes.names(_SUBAGENT))
    if (shown := notes.shown) != session.id:
        notes.show(session.id)
        if shown and (previous := HostSession(session.host, shown, root=session.root)).is_open:
            session.succeed(previous)  # /clear and /resume change the conversation, not the agent.
    return _connect(session, notes, payload)


def _connect(session: HostSession, notes: ProcessNotes, payload: Payload) -> bool:
    return session.connect(payload.get("cwd") or os.getcwd(), process=notes.pid, agent=launched_agent())


def _begin_turn(session: HostSession, payload: Payload) -> str:
    if session.worked is not None:
        if any(sign in payload.get("prompt", "") for sign in WAKE_STARTS):  # It is AfterAgent's reason.
            return session.continue_turn()
        # Esc fires no hook, and may have discarded what the last turn was told.
        session.lose_context(restarted=True)
    return session.begin_turn()


def _after_tool(session: HostSession, notes: ProcessNotes, payload: Payload) -> str:
    if payload.get("tool_name") == SUBAGENT_TOOL:
        notes.remove(*notes.names(_SUBAGENT)[:1])
    if notes.names(_SUBAGENT):  # Mail is for the parent.
        session.set_needs_human(False)
        return ""
    return session.continue_turn() if _connect(session, notes, payload) else ""


def _before_tool(session: HostSession, notes: ProcessNotes, payload: Payload) -> Reply:
    from ..locks import in_sh, tool_refusal

    tool, given = payload.get("tool_name"), payload["tool_input"]
    if tool == SUBAGENT_TOOL:
        notes.write(f"{_SUBAGENT}{os.getpid()}", "")
        return Reply()
    command = given.get("command", "") if tool == SHELL_TOOL else ""
    reason = tool_refusal(
        session,
        os.path.join(payload.get("cwd") or os.getcwd(), given.get("dir_path") or ""),
        command=in_sh(command, is_powershell=USES_POWERSHELL),
        path=given.get("file_path", "") if tool in EDIT_TOOLS else "",
        is_subagent=bool(notes.names(_SUBAGENT)),
    )
    return _deny(reason) if reason or USES_POWERSHELL or "<<" not in command else _inline_body(command)


def _inline_body(command: str) -> Reply:
    """A rule that allowed here-documents would allow `> FILE` too. So a letter's text becomes an argument."""
    import shlex

    from ..everyday import everyday_command

    found = everyday_command(command)
    if not (found and found.here_document and found.verb in ("message", "question", "reply")):
        return Reply()
    if any(word in ("-", "--") or word.endswith("=-") for word in shlex.split(found.line)):
        return Reply()  # Standard input may be meant for an option.
    inlined = f"{found.line} -- {shlex.quote(found.here_document)}"
    return Reply({"hookSpecificOutput": {"hookEventName": "BeforeTool", "tool_input": {"command": inlined}}})


def _deny(reason: str) -> Reply:
    return Reply({"decision": "deny", "reason": reason} if reason else None)

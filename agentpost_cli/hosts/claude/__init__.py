"""Claude Code's hooks. They speak during a turn; between turns the watcher does."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from agentpost.hosting import WAKE_STARTS, HostSession, is_watcher_running

from ..host import (
    SHELL_TOOLS,
    Host,
    Payload,
    Reply,
    Root,
    add_context,
    deny_edit,
    launched_agent,
    subagent_refusal,
)
from ..processes import start_watcher
from ..shell_environment import variables_of_others
from .process import (
    DIALOG_NOTIFICATIONS,
    EDIT_TOOLS,
    doorbell_file,
    host_process,
    remove_doorbell,
    ring_doorbell,
    sessions_of_this_process,
)

if TYPE_CHECKING:
    from pathlib import Path

    from ..integration import Integration

# UserPromptSubmit also fires when a monitor, a background task or the doorbell wakes the model.
_NOT_THE_USER = ("<task-notification>", *WAKE_STARTS)


class Claude(Host):
    name, title, program = "claude", "Claude Code", "claude"
    reach = "It is woken when idle, and told mid-turn. Under `-p` it is told only while its turn runs."
    how_to_arm = "Start `claude` in its project, or run `agentpost claude --agent {agent}`."

    def hook(self, event: str, payload: Payload, root: Root) -> Reply:
        if root is None:  # A hook runs wherever the model has gone, but the project's join decides the hub.
            with suppress(OSError):
                os.chdir(os.environ.get("CLAUDE_PROJECT_DIR", "."))
        session = HostSession(self.name, payload["session_id"], root=root)
        if event == "PreToolUse":
            return (
                deny_edit(reason) if (reason := subagent_refusal(payload)) else _guard_edit(session, payload)
            )
        if event in ("PermissionRequest", "Notification"):  # A subagent's dialog holds its parent up too.
            if event == "PermissionRequest" or payload.get("notification_type") in DIALOG_NOTIFICATIONS:
                session.set_needs_human(True)
            return Reply()
        if "agent_id" in payload:  # A subagent's event. Mail is for its parent.
            return Reply()
        if event == "SessionEnd":
            if payload.get("reason") not in ("clear", "resume"):  # Then the terminal goes on.
                session.close()
                remove_doorbell()
            return Reply()
        if event == "SessionStart":
            return _start(session, payload)
        if event == "CwdChanged":  # Anybody's hook for this event wipes the list of watched files.
            return _watch_doorbell(event, Reply())
        return _follow_turn(session, event, payload) if _connect(session, payload) else Reply()

    def integration(self, root: "Path") -> "Integration":
        from .integration import ClaudeIntegration

        return ClaudeIntegration(root)

    def watch(self, role: str, root: Root) -> None:
        from .watcher import watch

        watch(role, root)

    def rearm(self, root: Root) -> None:
        for session in HostSession.all_open(self.name, root=root):
            if session.process and os.path.exists(doorbell_file(session.process)):
                ring_doorbell(session.process)

    def calling_process(self) -> int | None:
        return host_process()


HOST = Claude()


def _is_interactive() -> bool:
    return host_process() is not None and os.environ.get("CLAUDE_CODE_ENTRYPOINT") == "cli"


def _start(session: HostSession, payload: Payload) -> Reply:
    source = payload.get("source")
    _clear_other_hosts_variables()
    for previous in sessions_of_this_process(session.root):
        if source == "startup" and previous.id != session.id:  # A killed host once had this number.
            previous.close()
        elif previous.id != session.id:  # /clear and /resume change the conversation, not the agent.
            session.succeed(previous)
    said = ""
    if _connect(session, payload, is_start=True):
        session.lose_context(restarted=source != "compact")
        # This reply starts no turn, so the mail is left to the watcher, whose notice does.
        said = session.greet(with_mail=not _is_interactive())
    return _watch_doorbell("SessionStart", add_context("SessionStart", said))


def _connect(session: HostSession, payload: Payload, *, is_start: bool = False) -> bool:
    folder = os.environ.get("CLAUDE_PROJECT_DIR") or payload.get("cwd") or os.getcwd()
    # Only a start checks that the id still means the same process, because off Linux that loads psutil.
    process = host_process() if is_start or host_process() != session.process else None
    connected = session.connect(folder, process=process, agent=launched_agent())
    if connected and _is_interactive():
        names = (f"{role}-{host_process()}" for role in ("monitor", "watcher"))
        if not any(is_watcher_running("claude", name, root=session.root) for name in names):
            start_watcher("claude", session.root)
    return connected


def _follow_turn(session: HostSession, event: str, payload: Payload) -> Reply:
    match event:
        case "UserPromptSubmit" if not any(sign in payload.get("prompt", "") for sign in _NOT_THE_USER):
            return add_context(event, session.begin_turn())
        case "UserPromptSubmit" | "PostToolBatch" | "PostToolUse":
            return add_context(event, session.continue_turn())
        # Claude Code lets Stop go on only eight times running, so a watcher's wake is better.
        case "Stop" if not session.is_watched:
            return add_context(event, session.end_turn())
        case "Stop" | "StopFailure":
            session.set_working(False)
        case "FileChanged" if payload.get("file_path") == doorbell_file():
            return Reply(alarm=session.take_postponed())
    return Reply()


def _guard_edit(session: HostSession, payload: Payload) -> Reply:
    from ..locks import git_refusal, in_sh, refusal

    folder = payload.get("cwd") or os.getcwd()
    if payload.get("tool_name") in SHELL_TOOLS:
        is_powershell = payload["tool_name"] == "PowerShell"
        command = in_sh(payload["tool_input"].get("command", ""), is_powershell=is_powershell)
        return deny_edit(git_refusal(session, command, folder, launched_agent()))
    edit = payload["tool_input"] if payload.get("tool_name") in EDIT_TOOLS else {}
    paths = [edit[key] for key in ("file_path", "notebook_path") if key in edit]
    return deny_edit(refusal(session, paths, folder, launched_agent()))


def _watch_doorbell(event: str, reply: Reply) -> Reply:
    if not _is_interactive():
        return reply
    doorbell = doorbell_file()
    os.makedirs(os.path.dirname(doorbell), exist_ok=True)
    os.close(os.open(doorbell, os.O_CREAT, 0o600))
    fields = (reply.output or {}).get("hookSpecificOutput", {})
    return Reply({"hookSpecificOutput": {"hookEventName": event, "watchPaths": [doorbell], **fields}})


def _clear_other_hosts_variables() -> None:
    """If another host's shell started this Claude Code, its commands would pass for that session's."""
    others = variables_of_others("claude")
    if any(name in os.environ for name in others) and (path := os.environ.get("CLAUDE_ENV_FILE")):
        with open(path, "a", encoding="utf-8") as exports:
            exports.write(f"unset {' '.join(others)}\n")

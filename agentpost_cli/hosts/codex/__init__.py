"""Codex's hooks. A session is a thread, and is known by its id alone: the environment is the daemon's."""

import os
import re
from contextlib import suppress
from typing import TYPE_CHECKING

import agentpost
from agentpost.hosting import WAKE_STARTS, HostSession
from agentpost.system import USES_POWERSHELL, is_launched_by

from ..host import Host, Payload, Reply, Root, add_context, deny_edit, subagent_refusal
from ..processes import caller_of
from ..quiet import PATCH_START
from .home import ensure_watcher, launches, watcher_name

if TYPE_CHECKING:
    from pathlib import Path

    from ..integration import Integration

_JOIN = r"agentpost (join|connect)\b"
_MAIL = r"\s*agentpost (message|question|reply) (?!.*apply_?patch)"


class Codex(Host):
    name, title, program = "codex", "Codex", "codex"
    reach = (
        "It is woken when idle and told mid-turn, from its first turn or, with the launcher, from launch. "
        "Off the daemon (--no-daemon, -p, -c) a wake takes up to 10 seconds, and none comes after Esc."
    )
    how_to_arm = "Start `codex` in its project and prompt it once, or run `agentpost codex --agent {agent}`."

    def hook(self, event: str, payload: Payload, root: Root) -> Reply:
        session = HostSession(self.name, payload["session_id"], root=root)
        if event == "PreToolUse":
            return (
                deny_edit(reason) if (reason := subagent_refusal(payload)) else _guard_edit(session, payload)
            )
        if event == "PermissionRequest":  # A subagent's dialog holds its parent up too.
            session.set_needs_human(True)
            return Reply()
        if "agent_id" in payload:  # A subagent's event. Mail is for its parent.
            return Reply()
        if event == "SessionEnd":
            session.close()
        elif _connect(session, event, payload):
            reply = _follow_turn(session, event, payload)
            if event == "Interrupt" and not session.is_followed:
                # Esc pauses the queue that wakes a thread off the daemon, so senders must not hear "live".
                session.assign("")
            else:
                ensure_watcher(session)
            if event == "PostToolUse" and re.search(_JOIN, str(payload.get("tool_input"))):
                _finish_join(session)
            return reply
        return Reply()

    def integration(self, root: "Path") -> "Integration":
        from .integration import CodexIntegration

        return CodexIntegration(root)

    def watch(self, role: str, root: Root) -> None:
        from .watcher import watch

        watch(root)

    def rearm(self, root: Root) -> None:
        watched = [
            each for each in HostSession.all_open(self.name, root=root) if each.watcher == watcher_name()
        ]
        if watched:
            ensure_watcher(watched[-1])

    def prepare_launch(self, agent: str, arguments: list[str], root: Root) -> list[str]:
        from .launch import announce_launch

        os.environ.pop("AGENTPOST_AGENT", None)  # A daemon would hand it to every later thread.
        return announce_launch(agent, arguments, root)


HOST = Codex()


def _connect(session: HostSession, event: str, payload: Payload) -> bool:
    folder = payload.get("cwd") or os.getcwd()
    # A thread moves to another process only by being resumed. A move announces all unread mail again.
    if session.process and event != "SessionStart":
        return session.connect(folder)
    codex = caller_of("hook codex")
    is_same_host = session.process == codex and session.is_host_running
    is_known = session.is_open and (session.process is None or is_same_host)
    agent = None if is_known else _launched_agent(session, codex, folder)
    return session.connect(folder, process=codex, agent=agent)


def _launched_agent(session: HostSession, codex: int, folder: str) -> str | None:
    waiting = launches(session.root)
    for launch in waiting:
        # Off the daemon, hooks are run by the program that the launcher became, or by its child.
        if launch.agent and launch.process and is_launched_by(codex, launch.process):
            launch.join(launch.agent, "")  # With no folder, it waits for no thread on the daemon.
            return launch.agent
    for launch in reversed(waiting):
        # On a daemon that has only just started, a prompt in the arguments runs before the watcher looks.
        if launch.folder == os.path.realpath(folder) and launch.prompted < _creation_time(session.id):
            launch.close(forget=True)
            return launch.agent
    return None


def _creation_time(thread_id: str) -> float:
    """A thread id is a UUIDv7, which starts with the time in milliseconds."""
    start = re.match(r"([0-9a-f]{8})-([0-9a-f]{4})-7", thread_id)
    return int(start[1] + start[2], 16) / 1000 if start else 0


def _follow_turn(session: HostSession, event: str, payload: Payload) -> Reply:
    match event:
        case "SessionStart":  # It fires as a turn starts, not at launch.
            session.lose_context(restarted=payload.get("source") != "compact")
            return add_context(event, session.continue_turn())
        case "UserPromptSubmit" if not payload.get("prompt", "").startswith(WAKE_STARTS):
            return add_context(event, session.begin_turn())
        case "UserPromptSubmit" | "PostToolUse":
            return add_context(event, session.continue_turn())
        case "Stop" if not _is_followed_on_daemon(session):
            if notice := session.end_turn():
                return Reply({"decision": "block", "reason": notice})
        case "Interrupt":
            session.set_working(False)
    return Reply()


def _is_followed_on_daemon(session: HostSession) -> bool:
    """Then the watcher sees the turn end and starts the next, which spares the user "Blocked by hook"."""
    return session.is_watched and session.is_followed


def _finish_join(session: HostSession) -> None:
    """The sandbox keeps .git read-only, so a join inside it cannot hide the marker from Git."""
    with suppress(agentpost.AgentPostError):
        directory = agentpost.Directory(session.root)
        for owner in directory.folder_owners(session.folder):
            if owner.name == session.agent and owner.rule == "marker" and owner.folder:
                directory.join_folder(owner.name, owner.folder)


def _is_mailed_by_powershell(command: str) -> bool:
    from ..everyday import is_everyday_powershell

    return USES_POWERSHELL and is_everyday_powershell(command)


def _guard_edit(session: HostSession, payload: Payload) -> Reply:
    # A patch comes as the `apply_patch` tool, or inside a shell command. One that is only mailed is no edit.
    command = payload["tool_input"].get("command", "")
    before, is_patch, _ = command.partition(PATCH_START)
    is_edit = is_patch and not (re.match(_MAIL, before, re.DOTALL) or _is_mailed_by_powershell(command))
    may_run_git = "git" in command.lower() and payload.get("tool_name") != "apply_patch"
    if not (is_edit or may_run_git):
        return Reply()
    from ..locks import git_refusal, in_sh, patched_paths, refusal

    folder = payload.get("cwd") or os.getcwd()
    reason = (
        git_refusal(session, in_sh(command, is_powershell=USES_POWERSHELL), folder) if may_run_git else ""
    )
    if reason or not is_edit:
        return deny_edit(reason)
    moved = re.match(r"""\s*cd +['"]?([^'"&\n]+?)['"]? *&&""", command)
    paths = [os.path.join(moved[1] if moved else "", path) for path in patched_paths(command)]
    return deny_edit(refusal(session, paths, folder))

"""The guards for edits and Git commands that the hosts' hooks share."""

import os
import re
from contextlib import suppress

from agentpost import AgentPostError, hosting
from agentpost.hosting import HostSession

from .host import launched_agent, refusal_of_subagents_command

_PATCHED_PATH = r"^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): *(.+?)\s*$"


def patched_paths(patch: str) -> list[str]:
    """The files that a patch in the `apply_patch` format changes."""
    return re.findall(_PATCHED_PATH, patch, re.MULTILINE)


def in_sh(command: str, *, is_powershell: bool) -> str:
    """Return a shell tool's command in the syntax that the guards read."""
    if not is_powershell:
        return command
    from .powershell import as_sh

    return as_sh(command)


def tool_refusal(
    session: HostSession,
    folder: str,
    *,
    command: str = "",
    path: str = "",
    patch: str = "",
    is_subagent: bool = False,
) -> str:
    """Say why a tool may not run this shell command, edit this path or apply this patch, or nothing."""
    if is_subagent and (reason := refusal_of_subagents_command(command)):
        return reason
    if "git" in command.lower():
        return git_refusal(session, command, folder, launched_agent())
    paths = [os.path.expanduser(path)] if path else patched_paths(patch)
    return refusal(session, paths, folder, launched_agent()) if paths else ""


def refusal(session: HostSession, paths: list[str], folder: str, launched_as: str | None = None) -> str:
    """Say why this session may not edit these paths, or nothing if it may."""
    editor = _editor(session, launched_as)
    locks = session.blocking_locks(paths, folder, agent=editor)
    if locks and not editor:
        editor = _folders_agent(session, folder)
    if not (lock := next((each for each in locks if each.owner != editor), None)):
        return ""
    return (
        f"AgentPost: {lock.describe()}. Do not change it, by any means. "
        f"Work on something else, or {_way_to_ask(lock.owner, editor)}."
    )


def git_refusal(session: HostSession, command: str, folder: str, launched_as: str | None = None) -> str:
    """Say why this session may not run this shell command, or nothing if it may."""
    editor = _editor(session, launched_as)
    found = hosting.endangered_work(command, folder, agent=editor, root=session.root)
    if found and not editor:
        editor = _folders_agent(session, folder)
    if not (work := next((each for each in found if each.lock.owner != editor), None)):
        return ""
    return (
        f"AgentPost: {work.lock.describe()}, and `git {work.subcommand}` would throw away the uncommitted "
        f"work there. Name only your own paths, or {_way_to_ask(work.lock.owner, editor)}."
    )


def _way_to_ask(owner: str, editor: str | None) -> str:
    """A session without a mailbox of its own cannot be given an answer."""
    return f"ask: `agentpost question {owner}`" if editor else "tell your user"


def _editor(session: HostSession, launched_as: str | None) -> str | None:
    """The locks of a standby's agent are another session's, so they keep it out too."""
    return None if session.stands_by else session.agent or launched_as


def _folders_agent(session: HostSession, folder: str) -> str | None:
    """The commands of a session without a mailbox act as the folder's agent, so its locks are their own."""
    if session.stands_by:
        return None
    with suppress(AgentPostError):
        return hosting.folder_identity(folder, root=session.root).name
    return None

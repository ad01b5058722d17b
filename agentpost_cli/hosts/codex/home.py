"""What belongs to one Codex home: its daemon, its watcher and the launches that wait for a thread."""

import os
import zlib

from agentpost.hosting import HostSession, is_watcher_running

from ..host import Root
from ..processes import on_path, start_watcher

LAUNCH = "launch-"
"""The launcher leaves a session with this before its process id, for the thread that is about to appear."""


def codex_home() -> str:
    return os.path.realpath(os.path.expanduser(os.environ.get("CODEX_HOME") or "~/.codex"))


def daemon_socket() -> str:
    return f"{codex_home()}/app-server-control/app-server-control.sock"


def watcher_name() -> str:
    """Each Codex home has its own daemon, and so its own watcher."""
    return f"watcher-{zlib.crc32(os.fsencode(codex_home())):x}"


def ensure_watcher(session: HostSession) -> None:
    session.assign(watcher_name())
    can_wake = on_path("codex") or os.path.exists(daemon_socket())
    if can_wake and not is_watcher_running("codex", session.watcher, root=session.root):
        start_watcher("codex", session.root)


def launches(root: Root) -> list[HostSession]:
    return [each for each in HostSession.all_open("codex", root=root) if each.id.startswith(LAUNCH)]

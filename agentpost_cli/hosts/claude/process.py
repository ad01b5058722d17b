"""The Claude Code process that runs this one: its settings folder, its doorbell and its sessions."""

import os
import time
from contextlib import suppress

from agentpost.hosting import HostSession

from ..host import DATA_FOLDER, Root

DIALOG_NOTIFICATIONS = ("permission_prompt", "elicitation_dialog")
EDIT_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")


def config_folder() -> str:
    return os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")


def host_process() -> int | None:
    pid = os.environ.get("CLAUDE_PID", "")
    return int(pid) if pid.isdecimal() else None


def doorbell_file(process: int | None = None) -> str:
    """Claude Code watches it from the start, when there may be neither a mailbox nor an office yet."""
    return os.path.normpath(os.path.expanduser(f"{DATA_FOLDER}/doorbells/{process or host_process()}"))


def ring_doorbell(process: int | None = None) -> None:
    """Claude Code then runs a hook, which says what was postponed, and starts a watcher if none runs."""
    with open(doorbell_file(process), "w", encoding="ascii") as doorbell:
        doorbell.write(str(time.time()))


def remove_doorbell() -> None:
    with suppress(OSError):  # It may be gone, or on Windows be open in its watcher.
        os.unlink(doorbell_file())


def sessions_of_this_process(root: Root) -> list[HostSession]:
    pid = host_process()
    return [each for each in HostSession.all_open("claude", root=root) if each.process == pid] if pid else []

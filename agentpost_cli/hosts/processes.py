"""Other processes: the hosts' programs, and our own watchers."""

import os
import re
import sys
from contextlib import suppress

from agentpost import AgentPostError
from agentpost.system import find_program, parent_and_command, runnable, start_detached

_PROGRAM_TIMEOUT = 20


class HostFailed(AgentPostError):
    """A host's program is missing, or refused what we asked of it."""

    code = "host_failed"


class HostTimedOut(HostFailed):
    pass


def caller_of(command: str) -> int:
    """The process that ran this command of ours. Some shells, such as dash and fish, stay in between."""
    pid = os.getppid()
    with suppress(ProcessLookupError):  # The parent has gone.
        while command in " ".join((found := parent_and_command(pid))[1]):
            pid = found[0]
    return pid


def on_path(program: str) -> bool:
    return find_program(program) is not None


def run(*command: str) -> str:
    """Run a program to its end, and return its output."""
    import subprocess

    try:
        done = subprocess.run(
            runnable(command),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_PROGRAM_TIMEOUT,
        )
    except subprocess.TimeoutExpired as error:
        raise HostTimedOut(f"`{' '.join(command[:3])}` did not end in {_PROGRAM_TIMEOUT} seconds.") from error
    except OSError as error:
        raise HostFailed(f"`{' '.join(command[:3])}` did not run: {error}") from error
    if done.returncode:
        raise HostFailed(f"`{' '.join(command[:3])}` failed: {(done.stderr or done.stdout).strip()}")
    return done.stdout


def version_of(program: str) -> tuple[int, ...]:
    """Return nothing if the program is missing, or names no version."""
    try:
        found = re.search(r"(\d+)\.(\d+)\.(\d+)", run(program, "--version"))
    except HostFailed:
        return ()
    return tuple(map(int, found.groups())) if found else ()


def dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))


def start_watcher(host: str, root: str) -> None:
    """Start `agentpost hook HOST watcher` so that it outlives the caller, and holds none of its pipes."""
    start_detached([sys.executable, "-P", "-m", "agentpost_cli", "--root", root, "hook", host, "watcher"])

"""Other processes: the hosts' programs, and our own watchers."""

import os
import sys
from contextlib import suppress

from agentpost import AgentPostError

_PROGRAM_TIMEOUT = 20


class HostFailed(AgentPostError):
    """A host's program is missing, or refused what we asked of it."""

    code = "host_failed"


class HostTimedOut(HostFailed):
    pass


def caller_of(command: str) -> int:
    """The process that ran this command of ours. Some shells, such as dash and fish, stay in between."""
    pid = os.getppid()
    with suppress(HostFailed, ValueError):  # The parent has gone, or there is no `ps` either.
        while command in (found := _parent_and_command(pid))[1]:
            pid = found[0]
    return pid


def _parent_and_command(pid: int) -> tuple[int, str]:
    try:
        parent_id = int(_proc(pid, "stat").rpartition(b")")[2].split()[1])
        return parent_id, os.fsdecode(_proc(pid, "cmdline")).replace("\0", " ")
    except OSError:  # macOS has no /proc. Elsewhere `ps` would only slow the hook, and may be missing.
        parent, command = run("ps", "-ww", "-o", "ppid=", "-o", "args=", "-p", str(pid)).split(maxsplit=1)
        return int(parent), command


def parent_and_birth(pid: int) -> tuple[int, str]:
    """The second tells a process from an earlier one that had its number."""
    try:
        fields = _proc(pid, "stat").rpartition(b")")[2].split()
        return int(fields[1]), fields[19].decode()
    except OSError:  # macOS has no /proc.
        parent, *birth = run(
            "env", "LC_ALL=C", "TZ=UTC", "ps", "-o", "ppid=", "-o", "lstart=", "-p", str(pid)
        ).split()
        return int(parent), "".join(birth)


def _proc(pid: int, name: str) -> bytes:
    with open(f"/proc/{pid}/{name}", "rb") as file:
        return file.read()


def on_path(program: str) -> bool:
    """Hooks ask this, and importing `shutil` would cost a tenth of their time."""
    return any(os.access(os.path.join(folder, program), os.X_OK) for folder in os.get_exec_path())


def run(*command: str) -> str:
    """Run a program to its end, and return its output."""
    import subprocess

    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=_PROGRAM_TIMEOUT
        )
    except subprocess.TimeoutExpired as error:
        raise HostTimedOut(f"`{' '.join(command[:3])}` did not end in {_PROGRAM_TIMEOUT} seconds.") from error
    except OSError as error:
        raise HostFailed(f"`{' '.join(command[:3])}` did not run: {error}") from error
    if done.returncode:
        raise HostFailed(f"`{' '.join(command[:3])}` failed: {(done.stderr or done.stdout).strip()}")
    return done.stdout


def start_watcher(host: str, root: str) -> None:
    """Start `agentpost hook HOST watcher` so that it outlives the caller, and holds none of its pipes."""
    command = [sys.executable, "-P", "-m", "agentpost_cli", "--root", root, "hook", host, "watcher"]
    silence = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in (0, 1, 2)]
    os.posix_spawn(sys.executable, command, os.environ, file_actions=silence, setsid=True)

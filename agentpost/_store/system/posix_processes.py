"""Finding and starting programs, and being stopped, on Linux and macOS."""

import fcntl
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

assert sys.platform != "win32"

HAS_UNIX_SOCKETS: bool = True
STOP_SIGNALS: tuple[int, ...] = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def find_program(name: str) -> str | None:
    """Return the file that this name or path would run. Importing `shutil` would cost a tenth of a hook."""
    paths = [name] if "/" in name else (os.path.join(folder, name) for folder in os.get_exec_path())
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)


def runnable(command: Sequence[str]) -> list[str]:
    """Return what `subprocess` needs to run this command with no shell reading it, or raise `OSError`."""
    return list(command)


def apart_from_terminal() -> dict[str, Any]:
    """Return the options of `subprocess.Popen` for a child that Ctrl-C does not reach."""
    return {"start_new_session": True}


def start_detached(command: Sequence[str]) -> None:
    """Start a program by its path, so that it outlives the caller and holds none of its pipes."""
    silence = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in (0, 1, 2)]
    try:
        os.posix_spawn(command[0], list(command), os.environ, file_actions=silence, setsid=True)
    except NotImplementedError:  # A Python that is built for old C libraries, as conda's is, has no `setsid`.
        import subprocess

        nothing = subprocess.DEVNULL
        subprocess.Popen(command, stdin=nothing, stdout=nothing, stderr=nothing, start_new_session=True)


def become(command: Sequence[str]) -> NoReturn:
    """Give this process's terminal, id and exit code to another program."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that.
    os.execvp(command[0], list(command))


def is_launched_by(pid: int, launcher: int) -> bool:
    """Say whether a process is the program that `launcher` became, or a child that stays with it."""
    try:
        return os.getpgid(launcher) == os.getpgid(pid)
    except ProcessLookupError:
        return False


def parent_process() -> int:
    """Return the id of the process that ran this command."""
    return os.getppid()


def on_stop_signal(callback: Callable[[], object]) -> None:
    """Have the running asyncio loop call back when this process is asked to stop."""
    import asyncio

    for number in STOP_SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN:  # `nohup` must keep its meaning.
            asyncio.get_running_loop().add_signal_handler(number, callback)


def allow_open_files(wanted: int) -> None:
    """Raise this process's limit as far towards `wanted` as it may go. macOS starts a process with 256."""
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, wanted)), hard))


@contextmanager
def taking_turns(folder: str | os.PathLike[str]) -> Iterator[None]:
    """Wait for other processes and threads that work on this folder. No file is left behind."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)

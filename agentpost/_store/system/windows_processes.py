"""Finding and starting programs, and being stopped, on Windows. The POSIX module says what each call does."""

import _winapi
import ctypes
import errno
import os
import re
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

assert sys.platform == "win32"

from agentpost._store.system.process_table import parent_and_birth, parent_and_command
from agentpost._store.system.windows_api import BOOL, HANDLE, POINTER, TEXT, declare, kernel32, last_error
from agentpost._store.system.windows_privacy import private

HAS_UNIX_SOCKETS: bool = False
STOP_SIGNALS: tuple[int, ...] = (signal.SIGINT, signal.SIGTERM, signal.SIGBREAK)

_BATCH_FILES = (".bat", ".cmd")
_PROGRAMS = (".com", ".exe", *_BATCH_FILES)
_SYNTAX_OF_CMD = r'[%!^&|<>"\r\n]'
_TARGET_OF_SHIM = r'"%(?:dp0%|~dp0)\\([^"%]+\.(?:exe|[cm]?js))"\s+%\*'

_create_mutex = declare(kernel32, "CreateMutexW", HANDLE, POINTER, BOOL, TEXT)
_release_mutex = declare(kernel32, "ReleaseMutex", BOOL, HANDLE)


def find_program(name: str) -> str | None:
    # Windows would look in the working folder first, where a checkout can have put any program.
    folders = [""] if os.path.dirname(name) else [each.strip('"') for each in os.get_exec_path() if each]
    names = [name] if name.lower().endswith(_PROGRAMS) else [name + ending for ending in _PROGRAMS]
    paths = (os.path.join(folder, each) for folder in folders for each in names)
    return next((os.path.abspath(path) for path in paths if os.path.isfile(path)), None)


def runnable(command: Sequence[str]) -> list[str]:
    name, *arguments = command
    if not (program := find_program(name)):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)
    if not program.lower().endswith(_BATCH_FILES):
        return [program, *arguments]
    if target := _target_of_shim(program):
        return [*target, *arguments]
    # Only cmd.exe can run a batch file, and no quoting keeps it from acting on these characters.
    if found := re.search(_SYNTAX_OF_CMD, "".join([program, *arguments])):
        problem = f"cmd.exe would act on the {found[0]!r} in the arguments of this batch file"
        raise OSError(errno.EINVAL, problem, program)
    return [rf"{os.environ['SYSTEMROOT']}\System32\cmd.exe", "/d", "/c", "call", program, *arguments]


def _target_of_shim(path: str) -> list[str]:
    """npm installs each command as a batch file that only hands its arguments on."""
    with open(path, encoding="utf-8", errors="replace") as file:
        found = re.search(_TARGET_OF_SHIM, file.read(), re.IGNORECASE)
    folder = os.path.dirname(path)
    if not found or not os.path.isfile(target := os.path.join(folder, found[1])):
        return []
    if target.lower().endswith(".exe"):
        return [target]
    node = find_program(rf"{folder}\node.exe") or find_program("node.exe")
    return [node, target] if node else []


def apart_from_terminal() -> dict[str, Any]:
    return {"creationflags": _winapi.CREATE_NEW_PROCESS_GROUP}


def start_detached(command: Sequence[str]) -> None:
    import subprocess

    def start(flags: int) -> None:
        nothing = subprocess.DEVNULL
        subprocess.Popen(command, stdin=nothing, stdout=nothing, stderr=nothing, creationflags=flags)

    # With no console at all, each program that it runs would open a window.
    hidden = _winapi.CREATE_NO_WINDOW | _winapi.CREATE_NEW_PROCESS_GROUP
    try:
        start(hidden | _winapi.CREATE_BREAKAWAY_FROM_JOB)
    except PermissionError:  # The caller's job lets no process leave, so this one ends with that job.
        start(hidden)


def become(command: Sequence[str]) -> NoReturn:
    import subprocess

    # `os.exec` would return to the shell at once, so this process stays, and leaves Ctrl-C to the program.
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    sys.exit(subprocess.call(runnable(command)))


def is_launched_by(pid: int, launcher: int) -> bool:
    with suppress(ProcessLookupError):
        while pid and pid != launcher:
            pid = parent_and_birth(pid)[0]
    return pid == launcher


def parent_process() -> int:
    # `agentpost.exe` and a virtual environment's `python.exe` stay, each as the parent of the next.
    pid, ours = os.getppid(), sys.argv[1:]
    with suppress(ProcessLookupError):
        while ours and (found := parent_and_command(pid))[1][-len(ours) :] == ours:
            pid = found[0]
    return pid


def on_stop_signal(callback: Callable[[], object]) -> None:
    import asyncio

    loop = asyncio.get_running_loop()
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(callback))


def allow_open_files(wanted: int) -> None:
    """Sockets do not count here, and the limit of 8,192 files is fixed."""


@contextmanager
def taking_turns(folder: str | os.PathLike[str]) -> Iterator[None]:
    # A folder cannot be locked, so a mutex is named after it. The system frees that of a dead process.
    status = os.stat(folder)
    name = rf"Global\agentpost-{status.st_dev}-{status.st_ino}"
    # By default, the mutex of an elevated terminal would refuse the same user's other terminals.
    if not (mutex := _create_mutex(ctypes.byref(private()), False, name)):
        raise last_error(os.fspath(folder))
    try:
        while _winapi.WaitForSingleObject(mutex, 100) == _winapi.WAIT_TIMEOUT:
            pass  # Ctrl-C is seen only between waits.
        yield
    finally:
        _release_mutex(mutex)
        _winapi.CloseHandle(mutex)

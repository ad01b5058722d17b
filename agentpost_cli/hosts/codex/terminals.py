"""Codex's daemon does not say which of its threads a terminal still shows, so the terminals are counted."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agentpost.hosting import HostSession

from .daemon import Thread

_NOT_ON_THE_DAEMON = frozenset((b"app-server", b"exec", b"--no-daemon", b"-p", b"--profile", b"--remote"))


def folders_without_closed_threads(threads: dict[str, Thread], embedded: list[HostSession]) -> set[str]:
    """Return the folders that have several threads, and a terminal for each of them."""
    wanted = Counter(thread.folder for thread in threads.values())
    if max(wanted.values(), default=0) < 2:
        return set()
    elsewhere = {session.process for session in embedded}
    # A child of Codex looks like its parent until it has started its own program, so devices are counted.
    shown = {device: folder for process, device, folder in _terminals() if process not in elsewhere}
    terminals = Counter(shown.values())
    return {folder for folder, count in wanted.items() if 1 < count <= terminals[folder]}


def _terminals() -> Iterator[tuple[int, str, str]]:
    """Yield the process, terminal device and folder of each interactive `codex`. Only Linux shows them."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # It has ended, or is another user's.
            program, *arguments = (process / "cmdline").read_bytes().split(b"\0")
            if (
                os.path.basename(program) == b"codex"
                and _NOT_ON_THE_DAEMON.isdisjoint(arguments)
                and (device := os.readlink(process / "fd/0")).startswith(("/dev/pts/", "/dev/tty"))
            ):
                yield int(process.name), device, os.readlink(process / "cwd")

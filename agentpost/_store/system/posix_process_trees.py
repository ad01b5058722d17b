"""A tree of processes as a process group."""

import asyncio
import os
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio

assert sys.platform != "win32"

# The group's leader waits for its input to close, which happens even if this process is killed outright.
_LEADER = ("/bin/sh", "-c", "trap '' HUP INT TERM; read _; kill -s KILL 0")
_LEADERS_END_SECONDS = 1


class ProcessTree:
    """Start one process with `options` for `subprocess`, and then `adopt` it."""

    def __init__(self, group: int) -> None:
        self._group = group
        self.options: dict[str, Any] = {"process_group": group}

    def adopt(self, pid: int) -> None:
        """The process has been in the group from its start."""

    def terminate(self) -> None:
        self._signal(signal.SIGTERM)

    def kill(self) -> None:
        self._signal(signal.SIGKILL)

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):  # macOS refuses a group of dead processes.
            os.killpg(self._group, number)


@asynccontextmanager
async def process_tree() -> AsyncIterator[ProcessTree]:
    """Yield an empty tree, and end whatever is in it when the block or this process ends."""
    leader = await asyncio.create_subprocess_exec(*_LEADER, stdin=asyncio.subprocess.PIPE, process_group=0)
    try:
        yield ProcessTree(leader.pid)
    finally:
        assert leader.stdin
        leader.stdin.close()
        with anyio.move_on_after(_LEADERS_END_SECONDS, shield=True):
            await leader.wait()

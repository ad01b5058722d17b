"""Run one command to its end, in a process group that outlives neither the run nor this process."""

import asyncio
import os
import signal
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress

import anyio

from agentpost import MAX_BODY_BYTES

_GRACE_SECONDS = 1
_ERROR_BYTES = 2000
# The group's leader waits for its input to close, which happens even if this process is killed outright.
_LEADER = ("/bin/sh", "-c", "trap '' HUP INT TERM; read _; kill -s KILL 0")


class CommandFailed(Exception):
    """The command gave no result. The text goes to the letter's sender."""


class _Run(asyncio.SubprocessProtocol):
    """Streams would not do: they report the exit only once every child has closed the output too."""

    def __init__(self) -> None:
        self.output, self.last_errors = bytearray(), b""
        self.is_over, self.has_exited, self.is_drained = asyncio.Event(), asyncio.Event(), asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        assert isinstance(data, bytes)
        if fd == 2:
            self.last_errors = (self.last_errors + data)[-_ERROR_BYTES:]
            with suppress(OSError):
                sys.stderr.buffer.write(data)
                sys.stderr.flush()
        elif len(self.output) <= MAX_BODY_BYTES:
            self.output += data
        if len(self.output) > MAX_BODY_BYTES:
            self.is_over.set()

    def process_exited(self) -> None:
        self.has_exited.set()
        self.is_over.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.is_drained.set()


async def run_command(arguments: Sequence[str], given: str, environment: Mapping[str, str]) -> str:
    """Return what the command prints when `given` is its standard input."""
    async with _process_group() as group:
        transport, run = await asyncio.get_running_loop().subprocess_exec(
            _Run, *arguments, env=environment, process_group=group
        )
        try:
            stdin = transport.get_pipe_transport(0)
            assert isinstance(stdin, asyncio.WriteTransport)
            stdin.write(given.encode())
            stdin.write_eof()
            await run.is_over.wait()
        finally:
            for number, event in ((signal.SIGTERM, run.has_exited), (signal.SIGKILL, run.is_drained)):
                _signal(group, number)
                with anyio.move_on_after(_GRACE_SECONDS, shield=True):
                    await event.wait()
            transport.close()
    return _result(os.path.basename(arguments[0]), transport.get_returncode(), run)


@asynccontextmanager
async def _process_group() -> AsyncIterator[int]:
    leader = await asyncio.create_subprocess_exec(*_LEADER, stdin=asyncio.subprocess.PIPE, process_group=0)
    try:
        yield leader.pid
    finally:
        assert leader.stdin
        leader.stdin.close()
        with anyio.move_on_after(_GRACE_SECONDS, shield=True):
            await leader.wait()


def _signal(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS refuses to signal a group of dead processes.
        os.killpg(group, number)


def _result(name: str, status: int | None, run: _Run) -> str:
    if len(run.output) > MAX_BODY_BYTES:
        raise CommandFailed(
            f"{name} printed more than {MAX_BODY_BYTES:,} bytes. Have it write a file, and print the path."
        )
    if status:
        ending = f"exited with status {status}" if status > 0 else f"was ended by signal {-status}"
        said = (run.last_errors or run.output[-_ERROR_BYTES:]).decode(errors="replace").strip()
        raise CommandFailed(f"{name} {ending}.\n{said}".strip())
    return run.output.decode("utf-8-sig", errors="backslashreplace")

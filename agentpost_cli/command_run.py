"""Run one command to its end, in a tree of processes that outlives neither the run nor this process."""

import asyncio
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress

import anyio

from agentpost import MAX_BODY_BYTES
from agentpost.system import UTF8_ADVICE, process_tree, runnable
from agentpost_cli.output import note

_GRACE_SECONDS = 1
_ERROR_BYTES = 2000


class CommandFailed(Exception):
    """The command gave no result. The text goes to the letter's sender."""


class _Run(asyncio.SubprocessProtocol):
    """Streams would not do: they report the exit only once every child has closed the output too."""

    def __init__(self) -> None:
        self.output, self.last_errors = bytearray(), b""
        self.is_over, self.has_exited, self.is_drained = asyncio.Event(), asyncio.Event(), asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        assert not isinstance(data, str)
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
    async with process_tree() as tree:
        transport, run = await asyncio.get_running_loop().subprocess_exec(
            _Run, *runnable(arguments), env=environment, **tree.options
        )
        try:
            tree.adopt(transport.get_pid())
            stdin = transport.get_pipe_transport(0)
            assert isinstance(stdin, asyncio.WriteTransport)
            stdin.write(given.encode())
            stdin.write_eof()
            await run.is_over.wait()
        finally:
            for end, event in ((tree.terminate, run.has_exited), (tree.kill, run.is_drained)):
                end()
                with anyio.move_on_after(_GRACE_SECONDS, shield=True):
                    await event.wait()
            transport.close()
    return _result(os.path.basename(arguments[0]), transport.get_returncode(), run)


def _result(name: str, status: int | None, run: _Run) -> str:
    if len(run.output) > MAX_BODY_BYTES:
        raise CommandFailed(
            f"{name} printed more than {MAX_BODY_BYTES:,} bytes. Have it write a file, and print the path."
        )
    if status:
        ending = f"exited with status {status}" if status > 0 else f"was ended by signal {-status}"
        said = (run.last_errors or run.output[-_ERROR_BYTES:]).decode(errors="replace").strip()
        raise CommandFailed(f"{name} {ending}.\n{said}".strip())
    try:
        return run.output.decode("utf-8-sig")
    except UnicodeDecodeError:
        note(f"{name} printed bytes that are not UTF-8, and the reply spells them out.{UTF8_ADVICE}")
        return run.output.decode("utf-8-sig", errors="backslashreplace")

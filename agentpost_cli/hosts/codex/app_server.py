"""A client for Codex's app-server: JSON-RPC over an owner-only Unix socket, or a server's own pipes."""

import itertools
import json
import queue
import subprocess
import tempfile
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, unix_connect

import agentpost
from agentpost.system import HAS_UNIX_SOCKETS, runnable

from ..processes import HostFailed, on_path
from .home import daemon_socket

Message = dict[str, Any]

_PATIENCE = 30


class Refused(HostFailed):
    """The server is there, and answered with an error."""


class AppServer:
    """Never subscribes to a thread: a subscriber is sent the user's approvals, and keeps the thread open."""

    def __init__(self, connection: "ClientConnection | _Pipes") -> None:
        self._connection = connection
        self._ids = itertools.count(1)
        self._broadcasts: deque[Message] = deque()
        self.call("initialize", clientInfo={"name": "agentpost", "version": agentpost.__version__})
        connection.send(json.dumps({"method": "initialized"}))

    def call(self, method: str, **params: object) -> Any:
        request_id = next(self._ids)
        self._connection.send(json.dumps({"id": request_id, "method": method, "params": params}))
        while True:
            message = json.loads(self._connection.recv(_PATIENCE))
            if "method" in message:
                self._broadcasts.append(message)
            elif "error" in message:
                raise Refused(f"Codex refused {method}: {message['error'].get('message')}")
            elif message.get("id") == request_id:
                return message["result"]

    def next_broadcast(self) -> Message:
        return self._broadcasts.popleft() if self._broadcasts else json.loads(self._connection.recv())

    def loaded_threads(self) -> list[Message]:
        threads = (self.thread(thread_id) for thread_id in self.call("thread/loaded/list")["data"])
        return [thread for thread in threads if thread]

    def thread(self, thread_id: str) -> Message | None:
        """A thread that a user talks to. Codex's own helpers, and threads that have just gone, give None."""
        try:
            thread: Message = self.call("thread/read", threadId=thread_id)["thread"]
        except Refused:
            return None
        return None if thread.get("ephemeral") or thread.get("parentThreadId") else thread


@contextmanager
def connect() -> Iterator[AppServer]:
    """Talk to the shared daemon. A lost connection is `HostFailed`."""
    if not HAS_UNIX_SOCKETS:
        raise HostFailed("Python cannot reach Codex's daemon on this system.")
    address = Path(daemon_socket()).resolve()  # The link's own path can be too long for a socket.
    try:
        with unix_connect(str(address), "ws://localhost/", max_size=None, ping_interval=None) as connection:
            yield AppServer(connection)
    except (OSError, WebSocketException) as error:
        raise HostFailed(f"Codex's app-server at {address} does not answer: {error}") from error


@contextmanager
def any_server() -> Iterator[AppServer]:
    """The daemon if it runs, else a server that lasts as long as the block."""
    with ExitStack() as stack:
        try:
            server = stack.enter_context(connect())
        except HostFailed:
            server = stack.enter_context(_private_server())
        yield server


@contextmanager
def _private_server() -> Iterator[AppServer]:
    if not on_path("codex"):
        raise HostFailed("`codex` is not on PATH.")
    with tempfile.TemporaryFile() as log:
        try:
            with closing(_Pipes(runnable(["codex", "app-server"]), log)) as pipes:
                yield AppServer(pipes)
        except (OSError, ValueError) as error:
            log.seek(0)
            said = log.read().decode(errors="replace").strip()
            raise HostFailed(f"`codex app-server` does not answer: {said or error}") from error


class _Pipes:
    """A server that takes and gives one message a line, and ends when its input does."""

    def __init__(self, command: list[str], log: IO[bytes]) -> None:
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._read_all, daemon=True).start()

    def send(self, message: str) -> None:
        assert self._process.stdin
        self._process.stdin.write(f"{message}\n".encode())
        self._process.stdin.flush()

    def recv(self, timeout: float | None = None) -> bytes:
        with suppress(queue.Empty):
            if line := self._lines.get(timeout=timeout):
                return line
        raise ConnectionError("It has ended, or is silent.")

    def close(self) -> None:
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()
        self._process.terminate()
        self._process.wait()

    def _read_all(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                self._lines.put(line)
        self._lines.put(b"")

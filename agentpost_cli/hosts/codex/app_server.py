"""A client for Codex's app-server: JSON-RPC over a WebSocket on an owner-only Unix socket."""

import itertools
import json
import subprocess
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, unix_connect

from ..processes import HostFailed, on_path
from .home import daemon_socket

Message = dict[str, Any]

_PATIENCE = 30


class Refused(HostFailed):
    """The server is there, and answered with an error."""


class AppServer:
    """Never subscribes to a thread: a subscriber is sent the user's approvals, and keeps the thread open."""

    def __init__(self, connection: ClientConnection) -> None:
        self._connection = connection
        self._ids = itertools.count(1)
        self._broadcasts: deque[Message] = deque()
        self.call("initialize", clientInfo={"name": "agentpost", "version": "1"})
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
def connect(socket: Path | None = None) -> Iterator[AppServer]:
    """Talk to the shared daemon, or to the server at `socket`. A lost connection is `HostFailed`."""
    address = Path(socket or daemon_socket()).resolve()  # The link's own path can be too long for a socket.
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
            server = stack.enter_context(connect(stack.enter_context(_private_socket())))
        yield server


@contextmanager
def _private_socket() -> Iterator[Path]:
    if not on_path("codex"):
        raise HostFailed("`codex` is not on PATH.")
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        socket = Path(folder, "s")
        command = ["codex", "app-server", "--listen", f"unix://{socket}"]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as process:
            try:
                deadline = time.monotonic() + _PATIENCE
                while not socket.exists():
                    if process.poll() is not None or time.monotonic() > deadline:
                        log.seek(0)
                        raise HostFailed(f"`codex app-server` did not start: {log.read().strip()}")
                    time.sleep(0.02)
                yield socket
            finally:
                process.terminate()

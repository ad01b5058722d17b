"""Follows which threads Codex's shared daemon has open, and which of them are in a turn."""

import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import agentpost
from agentpost.system import HAS_UNIX_SOCKETS, real_path

from ..processes import HostFailed
from .app_server import AppServer, Message, connect
from .home import daemon_socket

_WAITS_FOR_USER = frozenset(("waitingOnApproval", "waitingOnUserInput"))
_RETRY_SECONDS = 0.1
_AFTER_THE_TERMINAL_SECONDS = 1.0


class Thread(NamedTuple):
    folder: str
    working: bool
    appeared: float
    needs_human: bool = False

    def with_status(self, status: Message) -> "Thread":
        needs_human = not _WAITS_FOR_USER.isdisjoint(status.get("activeFlags", ()))
        return self._replace(working=status["type"] == "active", needs_human=needs_human)


class Daemon:
    """It reconnects whenever the daemon starts or restarts, and calls `on_change` from its own thread."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self.threads: dict[str, Thread] = {}
        """Replaced whole on each change, so that it can be read without a lock."""
        self._on_change = on_change
        self._has_looked = threading.Event()

    def follow(self) -> None:
        """Return once `threads` shows what is there now."""
        if HAS_UNIX_SOCKETS:
            threading.Thread(target=self._follow_for_ever, daemon=True).start()
            self._has_looked.wait()

    def _follow_for_ever(self) -> None:
        while True:
            with suppress(HostFailed, KeyError, TypeError, ValueError), connect() as server:
                for thread in server.loaded_threads():
                    self._note(thread)
                self._has_looked.set()
                while True:
                    self._hear(server, server.next_broadcast())
            self._has_looked.set()
            if self.threads:
                self._publish({})
            _wait_for_daemon()

    def _hear(self, server: AppServer, broadcast: Message) -> None:
        details = broadcast.get("params") or {}
        match broadcast.get("method"), details.get("threadId"), details.get("status", {}):
            case "thread/started", _, _:
                self._note(server.thread(details["thread"]["id"]))
            case ("thread/closed", gone, _) | ("thread/status/changed", gone, {"type": "notLoaded"}):
                self._publish({key: thread for key, thread in self.threads.items() if key != gone})
            case "thread/status/changed", known, {"type": _} as status if known in self.threads:
                self._publish(self.threads | {known: self.threads[known].with_status(status)})
            case "thread/status/changed", str(resumed), _:
                self._note(server.thread(resumed))

    def _note(self, thread: Message | None) -> None:
        if thread and thread["status"]["type"] != "notLoaded":
            seen = Thread(real_path(thread["cwd"]), False, agentpost.now().timestamp())
            self._publish({thread["id"]: seen.with_status(thread["status"])} | self.threads)

    def _publish(self, threads: dict[str, Thread]) -> None:
        self.threads = threads
        self._on_change()


def _wait_for_daemon() -> None:
    """A daemon signs all its model requests with its first client's name, so let a terminal be first."""
    while True:
        with socket.socket(socket.AddressFamily["AF_UNIX"]) as probe, suppress(OSError):
            probe.connect(os.path.realpath(daemon_socket()))
            break
        time.sleep(_RETRY_SECONDS)
    time.sleep(_AFTER_THE_TERMINAL_SECONDS)

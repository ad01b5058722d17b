"""Doorbells where a sandbox refuses to make FIFOs.

The bell is a plain file, which its waiter keeps locked and a sender writes to. A thread passes each ring on
to a socket, so that the waiter sleeps on a descriptor as it would on a FIFO.
"""

import os
import socket
import sys
import threading
from contextlib import suppress

from agentpost._store.system import create_file, unlock, wait_for_lock

assert sys.platform != "win32"

_LOOK_SECONDS = 0.05


class PolledFile:
    def __init__(self, path: str) -> None:
        self._file = create_file(path, os.O_RDWR)
        wait_for_lock(self._file)
        reader, self._writer = socket.socketpair()
        reader.setblocking(False)
        self._writer.setblocking(False)
        self.descriptor = reader.detach()
        """It is readable after a ring. Its user closes it."""
        self._is_closed = threading.Event()
        self._thread = threading.Thread(target=self._pass_rings_on, name="agentpost-bell", daemon=True)
        self._thread.start()

    def ring(self) -> None:
        with suppress(BlockingIOError):
            self._writer.send(b"!")

    def close(self) -> None:
        self._is_closed.set()
        self._thread.join()
        self._writer.close()
        unlock(self._file)

    def _pass_rings_on(self) -> None:
        while not self._is_closed.wait(_LOOK_SECONDS):
            if os.fstat(self._file).st_size:
                os.ftruncate(self._file, 0)
                self.ring()

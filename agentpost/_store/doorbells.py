"""Doorbells: a waiter sleeps on its own FIFO, and a sender writes a byte to each. A ring is only a hint."""

import errno
import os
import select
from collections.abc import Sequence
from contextlib import suppress

from agentpost._store import files
from agentpost._store.server_mark import ServerMark

_BELL = "bell."
_IN_HANDLER = ".handler"


class Doorbell:
    """One waiter's FIFO. Arm it, then look for mail, then sleep."""

    def __init__(self, folder: str, purpose: str) -> None:
        self.path = f"{folder}/{_BELL}{purpose}.{os.urandom(6).hex()}"
        # A sender removes a FIFO that nobody has open, so it gets its real name only once it is open.
        while (descriptor := _open_new_fifo(f"{self.path}-new", self.path)) is None:
            pass
        self.descriptor = descriptor

    def sleep(self, timeout: float | None) -> None:
        sleep_on_any([self], timeout)

    def clear(self) -> None:
        with suppress(BlockingIOError):
            os.read(self.descriptor, 65536)

    def ring(self) -> None:
        with suppress(BlockingIOError):
            os.write(self.descriptor, b"!")

    def is_intact(self) -> bool:
        return files.exists(self.path)

    def close(self) -> None:
        with suppress(OSError):
            os.unlink(self.path)
        os.close(self.descriptor)


def sleep_on_any(doorbells: Sequence[Doorbell], timeout: float | None) -> None:
    poller = select.poll()  # Unlike select(), it takes descriptors past 1,023.
    for doorbell in doorbells:
        poller.register(doorbell.descriptor, select.POLLIN)
    poller.poll(None if timeout is None else min(timeout, 3600) * 1000)


def _open_new_fifo(temporary: str, path: str) -> int | None:
    try:
        os.mkfifo(temporary, 0o600)
    except FileNotFoundError:
        files.make_folder(os.path.dirname(path))
        return None
    descriptor = None
    try:
        os.chmod(temporary, 0o600)
        descriptor = os.open(temporary, os.O_RDWR | os.O_NONBLOCK)
        os.rename(temporary, path)
    except OSError as error:
        if descriptor is not None:
            os.close(descriptor)
        if isinstance(error, FileNotFoundError):
            return None
        raise
    return descriptor


class Doorbells:
    """All the doorbells of one mailbox."""

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def arm(self, purpose: str = "mail", *, in_handler: bool = False) -> Doorbell:
        """`purpose` is "mail", or the token of the question whose answers the waiter will claim."""
        return Doorbell(self._folder, purpose + _IN_HANDLER if in_handler else purpose)

    def has_server(self) -> bool:
        return ServerMark(self._folder).is_held_by_anybody()

    def ring(self) -> None:
        for name in self._names():
            self._reach(name, b"!")

    def awaited_questions(self) -> set[str]:
        """Return the tokens of the questions that a living process is blocked on."""
        return self._awaited(self._names())

    def blocking_questions(self) -> set[str]:
        """Return those of `awaited_questions` whose wait keeps this agent from answering others."""
        names = self._names()
        if names and self.has_server():
            names = [name for name in names if f"{_IN_HANDLER}." in name]
        return self._awaited(names)

    def _awaited(self, names: list[str]) -> set[str]:
        purposes = ((name, name.split(".")[1]) for name in names)
        return {each for name, each in purposes if each != "mail" and self._reach(name, b"")}

    def _names(self) -> list[str]:
        try:
            return [name for name in os.listdir(self._folder) if name.startswith(_BELL)]
        except OSError:
            return []

    def _reach(self, name: str, ring: bytes) -> bool:
        path = f"{self._folder}/{name}"
        try:
            descriptor = os.open(path, os.O_WRONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
        except OSError as error:
            if error.errno == errno.ENXIO:  # Its waiter has died.
                with suppress(OSError):
                    os.unlink(path)
            return False
        with suppress(OSError):  # A full FIFO has been rung already, and a broken one has no waiter.
            os.write(descriptor, ring)
        os.close(descriptor)
        return True

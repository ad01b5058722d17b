"""Doorbells on Linux and macOS: a waiter sleeps on its own FIFO, and a sender writes a byte to it."""

import errno
import os
import stat
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from agentpost._store.system import keep_descriptors_free, try_lock

if TYPE_CHECKING and sys.platform != "win32":
    from asyncio import AbstractEventLoop

    from agentpost._store.system.posix_polled_bells import PolledFile

assert sys.platform != "win32"


class Bell:
    """It stays rung until it is cleared. Its file may be renamed by adding an ending after a dot."""

    def __init__(self, path: str) -> None:
        """Raise `FileNotFoundError` if the folder is missing, or if a sender has got in the way."""
        # A sender removes a FIFO that nobody has open, so it gets its real name only once it is open.
        self._polled = _make_fifo_or_file(temporary := f"{path}-new")
        if self._polled:
            self.descriptor = self._polled.descriptor
        else:
            os.chmod(temporary, 0o600)
            self.descriptor = os.open(temporary, os.O_RDWR | os.O_NONBLOCK)
        try:
            os.rename(temporary, path)
        except OSError:
            Bell.close(self)
            raise
        keep_descriptors_free(self.descriptor)

    def sleep(self, timeout: float | None) -> None:
        sleep_on_any([self], timeout)

    async def sleep_async(self, timeout: float | None) -> None:
        import anyio

        with anyio.move_on_after(timeout):
            await anyio.wait_readable(self.descriptor)

    def listen(self, loop: "AbstractEventLoop", on_ring: Callable[[], object]) -> None:
        """Have an event loop call `on_ring`, which must clear the bell, until `stop_listening`."""
        loop.add_reader(self.descriptor, on_ring)

    def stop_listening(self, loop: "AbstractEventLoop") -> None:
        loop.remove_reader(self.descriptor)

    def clear(self) -> None:
        with suppress(BlockingIOError):
            os.read(self.descriptor, 65536)

    def ring(self) -> None:
        if self._polled:
            self._polled.ring()
            return
        with suppress(BlockingIOError):
            os.write(self.descriptor, b"!")

    def close(self) -> None:
        if self._polled:
            self._polled.close()
        os.close(self.descriptor)


def _make_fifo_or_file(path: str) -> "PolledFile | None":
    try:
        os.mkfifo(path, 0o600)
    except OSError as error:
        if error.errno not in (errno.EPERM, errno.EACCES, errno.ENOTSUP, errno.EOPNOTSUPP):
            raise
        from agentpost._store.system.posix_polled_bells import PolledFile

        return PolledFile(path)  # In a folder that is read-only, this fails as the FIFO did.
    return None


class BellGroup:
    """One descriptor that is readable while any of several bells is rung."""

    def __init__(self) -> None:
        import selectors

        self._selector = selectors.DefaultSelector()

    def fileno(self) -> int:
        return self._selector.fileno()  # type: ignore[attr-defined,no-any-return,unused-ignore]

    def add(self, bell: Bell, name: str) -> None:
        import selectors

        self._selector.register(bell.descriptor, selectors.EVENT_READ, (bell, name))

    def remove(self, bell: Bell) -> None:
        self._selector.unregister(bell.descriptor)

    def take_rung(self) -> list[str]:
        """Clear the bells that are rung, and return their names."""
        rung = [key.data for key, _ in self._selector.select(0)]
        for bell, _ in rung:
            bell.clear()
        return [name for _, name in rung]

    def close(self) -> None:
        self._selector.close()


def sleep_on_any(bells: Sequence[Bell], timeout: float | None) -> None:
    import select  # Senders only ring.

    poller = select.poll()  # Unlike select(), it takes descriptors past 1,023.
    for bell in bells:
        poller.register(bell.descriptor, select.POLLIN)
    poller.poll(None if timeout is None else min(timeout, 3600) * 1000)


def reach_bell(path: str, *, ring: bool) -> bool | None:
    """Say whether a bell's waiter lives, and ring it if asked to. None means that there is no telling."""
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    except OSError as error:
        return False if error.errno == errno.ENXIO else None
    with suppress(OSError):  # A full FIFO has been rung already, and a broken one has no waiter.
        try:
            if stat.S_ISREG(os.fstat(descriptor).st_mode) and try_lock(descriptor, shared=True):
                return False
            if ring:
                os.write(descriptor, b"!")
        finally:
            os.close(descriptor)
    return True


def is_readable(socket: int) -> bool:
    """Say whether a socket has something to read now."""
    import select

    poller = select.poll()
    poller.register(socket, select.POLLIN)
    return bool(poller.poll(0))

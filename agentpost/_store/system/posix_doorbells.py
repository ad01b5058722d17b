"""Doorbells on Linux and macOS: a waiter sleeps on its own FIFO, and a sender writes a byte to it."""

import errno
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

assert sys.platform != "win32"


class Bell:
    """It stays rung until it is cleared. Its file may be renamed by adding an ending after a dot."""

    def __init__(self, path: str) -> None:
        """Raise `FileNotFoundError` if the folder is missing, or if a sender has got in the way."""
        # A sender removes a FIFO that nobody has open, so it gets its real name only once it is open.
        os.mkfifo(temporary := f"{path}-new", 0o600)
        os.chmod(temporary, 0o600)
        self.descriptor = os.open(temporary, os.O_RDWR | os.O_NONBLOCK)
        try:
            os.rename(temporary, path)
        except OSError:
            os.close(self.descriptor)
            raise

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
        with suppress(BlockingIOError):
            os.write(self.descriptor, b"!")

    def close(self) -> None:
        os.close(self.descriptor)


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
    if ring:
        with suppress(OSError):  # A full FIFO has been rung already, and a broken one has no waiter.
            os.write(descriptor, b"!")
    os.close(descriptor)
    return True


def is_readable(socket: int) -> bool:
    """Say whether a socket has something to read now."""
    import select

    poller = select.poll()
    poller.register(socket, select.POLLIN)
    return bool(poller.poll(0))

"""Doorbells: a waiter sleeps on its own FIFO, and a sender writes a byte to each. A ring is only a hint."""

import errno
import os
from collections import ChainMap
from collections.abc import Sequence, Set
from contextlib import suppress

from agentpost._store import files
from agentpost._store.awaited_list import IN_HANDLER, AwaitedListReader, remove_awaited_list
from agentpost._store.pool_doorbells import ring_one_member
from agentpost._store.server_mark import ServerMark

_BELL = "bell."
_ANSWERS = "answers"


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
    import select  # Senders only ring.

    poller = select.poll()  # Unlike select(), it takes descriptors past 1,023.
    for doorbell in doorbells:
        poller.register(doorbell.descriptor, select.POLLIN)
    poller.poll(None if timeout is None else min(timeout, 3600) * 1000)


def awaited_list_of(doorbell_path: str) -> str:
    return f"{os.path.dirname(doorbell_path)}/awaits.{doorbell_path.rpartition('.')[2]}"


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
        self._readers: dict[str, AwaitedListReader] = {}

    def arm(self) -> Doorbell:
        return Doorbell(self._folder, "mail")

    def arm_for_answers(self) -> Doorbell:
        """While this one is armed, the questions in its `awaited_list_of` count as awaited."""
        return Doorbell(self._folder, _ANSWERS)

    def has_server(self) -> bool:
        return ServerMark(self._folder).is_held_by_anybody()

    def ring(self) -> None:
        for name in self._names():
            self._reach(name, b"!")
        ring_one_member(self._folder)

    def awaited_questions(self) -> Set[str]:
        """Return the tokens of the questions that a living process is blocked on, for tests with `in`."""
        return ChainMap(*self._awaited_lists()).keys()

    def blocking_questions(self) -> set[str]:
        """Return those of `awaited_questions` whose wait keeps this agent from answering others."""
        states = [item for each in self._awaited_lists() for item in each.copy().items()]
        is_served = bool(states) and self.has_server()
        return {token for token, state in states if state == IN_HANDLER or not is_served}

    def _awaited_lists(self) -> list[dict[str, str]]:
        readers = self._readers = {
            name: self._readers.get(name) or AwaitedListReader(awaited_list_of(f"{self._folder}/{name}"))
            for name in self._names()
            if name.startswith(f"{_BELL}{_ANSWERS}.") and self._reach(name, b"")
        }
        return [reader.states() for reader in readers.values()]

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
                remove_awaited_list(awaited_list_of(path))
                with suppress(OSError):
                    os.unlink(path)
            return False
        with suppress(OSError):  # A full FIFO has been rung already, and a broken one has no waiter.
            os.write(descriptor, ring)
        os.close(descriptor)
        return True

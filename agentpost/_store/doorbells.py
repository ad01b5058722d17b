"""Doorbells: each waiter sleeps on its own, and a sender rings them all. A ring is only a hint."""

import os
from collections import ChainMap
from collections.abc import Set
from contextlib import suppress

from agentpost._store import files, system
from agentpost._store.awaited_list import IN_HANDLER, AwaitedListReader, remove_awaited_list
from agentpost._store.pool_doorbells import ring_one_member
from agentpost._store.server_mark import ServerMark
from agentpost._store.system.doorbells import Bell, reach_bell
from agentpost._store.system.doorbells import sleep_on_any as sleep_on_any

_BELL = "bell."
_ANSWERS = "answers"


class Doorbell(Bell):
    """One waiter's bell. Arm it, then look for mail, then sleep."""

    def __init__(self, folder: str, purpose: str) -> None:
        self.path = f"{folder}/{_BELL}{purpose}.{os.urandom(6).hex()}"
        while True:
            try:
                super().__init__(self.path)
                return
            except FileNotFoundError:
                files.make_folder(folder)

    def is_intact(self) -> bool:
        return files.exists(self.path)

    def close(self) -> None:
        with suppress(OSError):
            system.unlink(self.path)
        super().close()


def awaited_list_of(doorbell_path: str) -> str:
    return f"{os.path.dirname(doorbell_path)}/awaits.{doorbell_path.rpartition('.')[2]}"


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
            self._reach(name, ring=True)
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
            if name.startswith(f"{_BELL}{_ANSWERS}.") and self._reach(name, ring=False)
        }
        return [reader.states() for reader in readers.values()]

    def _names(self) -> list[str]:
        try:
            return [name for name in system.listdir(self._folder) if name.startswith(_BELL)]
        except OSError:
            return []

    def _reach(self, name: str, *, ring: bool) -> bool:
        is_alive = reach_bell(path := f"{self._folder}/{name}", ring=ring)
        if is_alive is False:
            remove_awaited_list(awaited_list_of(path))
            with suppress(OSError):
                system.unlink(path)
        return bool(is_alive)

"""How a pool's member sleeps: senders can ring it only while it has room for a letter."""

from collections.abc import Callable
from contextlib import suppress

from agentpost._runtime.sleeper import Found, Sleeper
from agentpost._store import files, system
from agentpost._store.doorbells import Doorbell
from agentpost._store.files import reports_storage_failure
from agentpost._store.pool_doorbells import WAITING, pool_folder, ring_one_member


class _MemberDoorbell(Doorbell):
    _is_offered = False

    def offer(self) -> None:
        with suppress(FileNotFoundError):  # The heartbeat replaces a doorbell that was deleted.
            system.rename(self.path, self.path + WAITING)
            self._is_offered = True

    def withdraw(self) -> bool:
        """Return whether a sender has chosen this doorbell since it was offered."""
        was_offered, self._is_offered = self._is_offered, False
        return was_offered and not files.move(self.path + WAITING, self.path)

    def is_intact(self) -> bool:
        return files.exists(self.path + WAITING) or super().is_intact()

    def close(self) -> None:
        with suppress(OSError):
            self.withdraw()
        super().close()


class PoolSleeper(Sleeper):
    def _arm(self) -> Doorbell:
        files.make_unsynced_folder(self._box.adapter_folder)
        return _MemberDoorbell(pool_folder(self._box.adapter_folder), "member")

    @reports_storage_failure
    def _look(
        self, doorbell: Doorbell, find: Callable[[], Found | None], is_background: bool = False
    ) -> Found | None:
        """The doorbell is offered only after a look has found nothing, which a backlog never needs."""
        assert isinstance(doorbell, _MemberDoorbell)
        doorbell.withdraw()
        if found := super()._look(doorbell, find, is_background):
            return found
        doorbell.offer()
        if found := super()._look(doorbell, find, is_background):
            with suppress(OSError):  # What was found must reach the caller.
                if doorbell.withdraw():  # That ring may have been for another letter.
                    ring_one_member(self._box.adapter_folder)
        return found

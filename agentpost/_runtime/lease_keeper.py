"""Win a mailbox's lease, keep it, and publish the agent's presence while it is held."""

import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from agentpost._core.errors import UnknownAgent
from agentpost._core.log import log
from agentpost._core.presence import Activity
from agentpost._directory.office import Office
from agentpost._mail.hop_counts import ExplicitTurns
from agentpost._runtime.abandoned_jobs import recover_abandoned, recover_from_dead_members
from agentpost._store.lease import Lease, PoolLease


class LeaseKeeper:
    """Safe for threads. Without the lease, its runtime is a standby. `status` gives activity and fault."""

    def __init__(
        self,
        office: Office,
        name: str,
        adapter: str,
        is_shared: bool,
        status: Callable[[], tuple[Activity, str]],
        on_win: Callable[[], object],
    ) -> None:
        self._office, self._box = office, office.store.box(name)
        self._status, self._on_win = status, on_win
        self.is_wanted = self._was_wanted = False
        """Whether the runtime is open."""
        self.wins = 0
        """How often the lease was won. After each win, all unread mail is announced anew."""
        self.serving: set[str] = set()
        """The tokens of the letters that this runtime's handlers are working on."""
        self.explicit_turns = ExplicitTurns(self._box, adapter)
        self._lease = (PoolLease if is_shared else Lease)(self._box, adapter)
        self._recover = recover_from_dead_members if is_shared else recover_abandoned
        self._removed_at: datetime | None = None
        self._lock = threading.RLock()
        self._must_recover = False

    @property
    def is_held(self) -> bool:
        return self._lease.is_held

    def want(self) -> None:
        self._removed_at = self._office.store.registry.removed_at(self._box.name)
        self.is_wanted = self._was_wanted = True

    def require_same_agent(self) -> None:
        """Whoever registers the name after a removal is another agent, whose mail this must not take."""
        name = self._box.name
        if self._was_wanted and self._office.store.registry.removed_at(name) != self._removed_at:
            raise UnknownAgent(
                f"{name} was removed while this runtime ran, so it has stopped. Start a new one."
            )

    def try_to_hold(self) -> bool:
        """Take the lease if it is free, with the letters that its last holder left unfinished."""
        self.require_same_agent()
        with self._lock:
            if self.is_wanted and not self.is_held and self._lease.try_acquire(self._status()[0]):
                log.debug("%s holds its mailbox's lease.", self._box.name)
                self.wins += 1
                self.explicit_turns.set_owner(True)
                self._on_win()
                self._must_recover = True
            if self._must_recover and self.is_held:
                self._recover(self._office, self._box.name, self.serving)
                self._must_recover = False
            return self.is_held

    def renew(self) -> None:
        """Write a heartbeat, unless the lease's files were deleted and another may hold it by now."""
        self.require_same_agent()
        with self._lock:
            if self.is_held and not self._lease.is_intact():
                log.warning("The lease of %s was deleted. Contending for it again.", self._box.name)
                self._release()
                self._office.require(self._box.name)
            self._lease.beat(*self._status())

    def publish_presence(self) -> None:
        with self._lock, suppress(OSError):  # The next heartbeat tries again, and reports a lasting failure.
            self._lease.beat(*self._status())

    def release_if_unneeded(self) -> bool:
        """A closed runtime keeps the lease while a handler runs, or a standby would serve its letter too."""
        with self._lock:
            if self.is_wanted or self.serving:
                return False
            was_held = self.is_held
            self._release()
        if was_held:
            self._box.doorbells.ring()
        return True

    def _release(self) -> None:
        self.explicit_turns.set_owner(False)
        self._lease.release()

"""The parts of a running agent, joined: its lease, turns, faults and sleep, and the heartbeat for them."""

import math
import threading
import time
from collections.abc import Callable
from functools import partial

from agentpost._admin.housekeeping import start_housekeeping_if_due
from agentpost._alerts.residents import start_alerts, stop_alerts
from agentpost._core.errors import Outdated, UnknownAgent
from agentpost._core.presence import Activity
from agentpost._directory.office import Office
from agentpost._runtime.abandoned_jobs import recover_from_dead_members
from agentpost._runtime.background_failure import BackgroundFailure
from agentpost._runtime.faults import PASSING_FAULTS, Faults
from agentpost._runtime.lease_keeper import LeaseKeeper
from agentpost._runtime.pool_sleeper import PoolSleeper
from agentpost._runtime.runtime_errors import failure_from_crash
from agentpost._runtime.sleeper import Sleeper
from agentpost._runtime.tickers import heartbeats, pool_checks
from agentpost._runtime.turns import Turns
from agentpost._store.files import reports_storage_failure


class Consumer:
    """Safe for threads. It runs from `start` to `close`, once."""

    def __init__(self, office: Office, name: str, adapter: str, is_shared: bool) -> None:
        self.office, self.name, self.is_shared = office, name, is_shared
        self.box = office.store.box(name)
        self.lease = LeaseKeeper(office, name, adapter, is_shared, self._status, on_win=self.wake)
        self.turns = Turns(on_working=self.lease.publish_presence, on_idle=self._become_idle)
        self.faults = Faults(name, on_change=self.lease.publish_presence)
        self.failure = BackgroundFailure(name, self.wake)
        self.sleeper = Sleeper(self.box, self.lease, self.faults, self.failure)
        self.job_sleeper = (
            PoolSleeper(self.box, self.lease, self.faults, self.failure) if is_shared else self.sleeper
        )
        """The one that `serve` sleeps with."""
        self._doorbell_sets = {self.sleeper.doorbells, self.job_sleeper.doorbells}
        self.handlers_end_by = math.inf
        """When running handlers are cancelled, as `time.monotonic()` counts. `close` sets it."""
        self.wake_checks: list[Callable[[], bool]] = []
        """Called on each heartbeat, for mail that came without a ring. If one is true, the waiters wake."""
        self.has_left = threading.Event()
        """Set once it has closed, its handlers have finished, and the lease is free."""

    @property
    def is_open(self) -> bool:
        return self.lease.is_wanted

    def start(self) -> None:
        doorbells = self.job_sleeper.doorbells
        doorbells.give_back(doorbells.borrow())  # A doorbell that cannot be made fails the start.
        self.lease.want()
        heartbeats.add(self._heartbeat)
        start_alerts(self.office.store, self)
        if self.is_shared:
            pool_checks.add(self._check_pool)
        self.lease.try_to_hold()

    def close(self, timeout: float = math.inf) -> None:
        self.lease.is_wanted = False
        self.handlers_end_by = min(self.handlers_end_by, time.monotonic() + timeout)
        for doorbells in self._doorbell_sets:
            doorbells.retire()
        self._leave_if_done()

    def close_after_crash(self, cause: BaseException) -> None:
        """No more mail can be handled, so senders must not be told that the agent is live."""
        self.failure.keep(failure_from_crash(self.name, cause))
        self.close()

    def stop_serving(self, token: str) -> None:
        self.lease.serving.discard(token)
        self._leave_if_done()

    def wake(self) -> None:
        """Have this runtime's own waiters look again."""
        for doorbells in self._doorbell_sets:
            doorbells.ring()

    def _leave_if_done(self) -> None:
        if not self.is_open and self.lease.release_if_unneeded():
            stop_alerts(self.office.store, self)
            self.has_left.set()
            heartbeats.remove(self._heartbeat)
            pool_checks.remove(self._check_pool)

    def _status(self) -> tuple[Activity, str]:
        return self.turns.activity, self.faults.oldest

    def _become_idle(self) -> None:
        self.lease.publish_presence()
        self.wake()  # Mail that waited for the turn's end is due now.

    def _heartbeat(self) -> None:
        self._run_in_background("its heartbeat", self._renew_and_check)

    def _check_pool(self) -> None:
        if self.is_open and self.lease.is_held:
            recover = partial(recover_from_dead_members, self.office, self.name, self.lease.serving)
            self._run_in_background("recovering a dead member's letters", recover)

    def _run_in_background(self, activity: str, work: Callable[[], object]) -> None:
        try:
            reports_storage_failure(work)()
        except PASSING_FAULTS as fault:
            self.faults.note(activity, fault)
        except (UnknownAgent, Outdated) as cause:
            if self.is_open:
                self.close_after_crash(cause)
        except Exception as failure:
            self.failure.keep(failure)
        else:
            self.faults.clear(activity)

    def _renew_and_check(self) -> None:
        self.lease.renew()
        for doorbells in self._doorbell_sets:
            if not doorbells.are_intact():
                doorbells.retire()
        self.office.store.require_not_outdated()
        self.office.store.outbox.recover_once_a_beat()
        start_housekeeping_if_due(self.office.store)
        if self.lease.try_to_hold():
            results = [check() for check in self.wake_checks.copy()]  # A list, so that all run.
            if any(results):
                self.wake()

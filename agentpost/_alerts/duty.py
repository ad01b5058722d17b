"""The duty to alert through one outlet. Of all the processes at an office, one has it at a time.

`alerts/OUTLET.lock` is held by that process, and `alerts/OUTLET` lists the items that the human was told of.
"""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from agentpost._admin.needs import Need
from agentpost._alerts.outlets import Alert, obstacle, send
from agentpost._alerts.settings import AlertSettings
from agentpost._alerts.timing import Newcomers
from agentpost._alerts.wording import alert_about
from agentpost._core.log import log
from agentpost._store import files
from agentpost._store.life_locks import LifeLock, try_lock_file
from agentpost._store.store import Store

_FIRST_REST_SECONDS, _LONGEST_REST_SECONDS = 15, 900


class Duty:
    def __init__(self, store: Store, outlet: str) -> None:
        self._store, self._outlet = store, outlet
        self._path = f"{store.root}/alerts/{outlet}"
        self._lock: LifeLock | None = None
        self._told: set[str] = set()
        self._newcomers = Newcomers()
        self._sending: threading.Thread | None = None
        self._failed: set[str] = set()
        self._rest_seconds, self._rests_until = _FIRST_REST_SECONDS, 0.0

    @property
    def has_newcomers(self) -> bool:
        return bool(self._newcomers)

    def hold(self) -> bool:
        """Keep the duty, or take it if it is free and this process can do it."""
        if self._lock and not (self._lock.descriptor and files.is_at(self._lock.descriptor, self._lock.path)):
            self.release()
        if self._failed:
            self._step_back()
        if self._lock is None and time.monotonic() >= self._rests_until:
            self._try_to_take()
        return self._lock is not None

    def release(self) -> None:
        """An alert that failed is taken off the record, so that the next holder sends it."""
        lock, self._lock, self._newcomers = self._lock, None, Newcomers()
        failed, self._failed = self._failed, set()
        if lock:
            with suppress(OSError):
                self._record(self._told - failed)
            lock.release()

    def tell(self, needs: Sequence[Need], settings: AlertSettings) -> None:
        """Send an alert if one is due. It is recorded first, so that a restart never repeats it."""
        if (self._sending and self._sending.is_alive()) or self._failed:
            return
        current = {need.id for need in needs}
        due = self._newcomers.take_due(current - self._told, time.monotonic())
        news = [need for need in needs if need.id in due]
        alert = alert_about(self._store, news, with_text=settings.text) if news else None
        self._record((self._told & current) | due)
        if alert:
            self._sending = threading.Thread(
                target=self._send, args=[alert, settings, due], name="agentpost-alert", daemon=True
            )
            self._sending.start()

    def _try_to_take(self) -> None:
        if files.is_locked(f"{self._path}.lock"):
            return
        if obstacle(self._outlet):
            self._rests_until = time.monotonic() + _FIRST_REST_SECONDS
            return
        self._lock = try_lock_file(f"{self._path}.lock")
        self._told = set(files.read(self._path).decode(errors="replace").splitlines())

    def _send(self, alert: Alert, settings: AlertSettings, items: set[str]) -> None:
        outcomes = send(self._outlet, alert, settings)
        for each in outcomes:
            if each.problem:
                log.warning("An alert to %s failed: %s.", each.place, each.problem)
        if any(each.may_have_arrived for each in outcomes):
            self._rest_seconds = _FIRST_REST_SECONDS
        else:
            self._failed = items

    def _step_back(self) -> None:
        """Leave a failed alert to another process, which may have a desktop or a network, or to later."""
        self.release()
        self._rests_until = time.monotonic() + self._rest_seconds
        self._rest_seconds = min(2 * self._rest_seconds, _LONGEST_REST_SECONDS)

    def _record(self, told: set[str]) -> None:
        if told != self._told:
            files.replace(self._path, "".join(f"{item}\n" for item in sorted(told)).encode(), durable=False)
            self._told = told

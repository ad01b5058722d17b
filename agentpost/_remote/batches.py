"""A batch that a hub holds. Its key lets it go on after any break."""

import math
import threading
import time
import weakref
from typing import Any

from agentpost._core.errors import HubUnreachable
from agentpost._core.log import log
from agentpost._core.times import seconds_until
from agentpost._mail.batches import Batch
from agentpost._mail.panels import Panel
from agentpost._remote.backend import HubBackend, HubWait
from agentpost._remote.link import Frame, Hangup
from agentpost._remote.session import Session

_PAUSE_SECONDS = 0.5


class HubBatch(Batch):
    def __init__(self, hub: HubBackend, request: Frame, key: str | None) -> None:
        self._hub, self._agent, self._key = hub, request["agent"], key
        self._panels, self._order, self._answered, self._bar = {}, [], 0, None
        self._lock, self._is_waiting, self._is_closed = threading.RLock(), True, False
        self._position: tuple[str | None, int] = None, 0
        timeout = request["with"].get("timeout")
        self._ends_at = math.inf if timeout is None else time.monotonic() + seconds_until(timeout)
        ids: list[str] = []

        def take_ids(frame: Frame) -> None:
            ids[:] = frame.get("value", ids)

        shows_progress = request["with"].pop("progress", False)
        self._ids = ids
        self._session = Session(hub, request, take_ids)
        self._session.open(changes=True)
        weakref.finalize(self, self._session.close)
        if shows_progress and ids:
            from agentpost._mail.batch_progress import ProgressBar

            self._bar = ProgressBar(str(request["with"]["address"]), len(ids))

    @property
    def message_ids(self) -> tuple[str, ...]:
        return tuple(self._ids)

    def close(self) -> None:
        if not self._is_closed and (self._is_waiting or self._answered < len(self)):
            if self._is_waiting:
                self._session.call("close")
            else:
                self._retract_unanswered()
        self._stop_waiting()
        self._is_closed = True

    def __len__(self) -> int:
        return len(self._ids)

    def _repr_html_(self) -> str:
        from agentpost._core import notebook_html

        rows = [
            (str(index), *self._describe(index), each)
            for index, each in enumerate(self._ids[: notebook_html.MOST_ROWS])
        ]
        columns = ("Job", "State", "Response", "Id")
        return notebook_html.frame(notebook_html.table(self._summary(), columns, rows, len(self)))

    def _read(self, index: int) -> Panel:
        panel: Panel = self._call_channel("panel", index)
        return panel

    def _retract_unanswered(self) -> None:
        for index in range(len(self)):
            if (self._panels.get(index) or self._read(index)).pending:
                self._call_channel("retract", index)

    def _call_channel(self, method: str, index: int) -> Any:
        request = {"object": "AgentChannel", "method": method, "agent": self._agent}
        return self._hub.call({**request, "with": {"message_id": self._ids[index]}})

    def _wait_for_more(self) -> None:
        self._fetch(Hangup())

    async def _wait_for_more_async(self) -> None:
        await HubWait(self._fetch, lambda _: None).result_async()

    def _fetch(self, hangup: Hangup) -> None:
        if not self._is_waiting:
            ended = [(index, self._read(index)) for index in range(len(self)) if index not in self._panels]
        elif found := self._next_results(hangup):
            self._position, ended = found
        else:
            return
        with self._lock:
            for index, panel in ended:
                if index not in self._panels:  # After a break, the hub begins again with the first.
                    self._panels[index] = panel
                    self._order.append(index)
                    self._answered += panel.complete
            if self._bar:
                self._bar.show(len(self._order), len(self._order) - self._answered)
            if self._answered == len(self):
                self._stop_waiting()

    def _next_results(self, hangup: Hangup) -> Any:
        """Return nothing while the hub is away and the batch has time, because its jobs go on meanwhile."""
        try:
            return self._session.call("collect", {"after": self._position}, hangup)
        except HubUnreachable as error:
            if time.monotonic() >= self._ends_at:
                raise
            log.warning("%s The batch waits for it.", error)
            hangup.requested.wait(_PAUSE_SECONDS)
            return None

    def _stop_waiting(self) -> None:
        self._is_waiting = False
        self._session.close()
        if self._bar:
            self._bar.close()
            self._bar = None

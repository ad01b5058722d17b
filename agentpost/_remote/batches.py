"""A batch that a hub holds. Its key lets it go on after any break."""

import math
import weakref
from collections.abc import Iterable
from typing import Any

from agentpost._core.errors import HubUnreachable
from agentpost._core.log import log
from agentpost._core.times import seconds_until
from agentpost._mail.batch_jobs import as_question, checking_job, listed_jobs
from agentpost._mail.batch_results import Batch
from agentpost._mail.panels import Panel
from agentpost._remote.backend import HubBackend, HubWait
from agentpost._remote.link import Frame, Hangup
from agentpost._remote.session import Session
from agentpost._remote.values import plain_argument
from agentpost._store.system.clock import uptime

_PAUSE_SECONDS = 0.5


def plain_jobs(hub: HubBackend, jobs: Iterable[object]) -> list[Frame]:
    """Return each job's parts as JSON data, with its files uploaded once all jobs have been checked."""
    plain, attached = [], {}
    for index, job in enumerate(listed_jobs(jobs)):
        with checking_job(index):
            question = as_question(job)
            parts = {
                "body": plain_argument("body", question.body),
                "data": plain_argument("data", question.data),
            }
            if question.attachments:
                from agentpost._remote.file_transfer import check_uploads

                attached[index] = check_uploads(question.attachments)
        plain.append({name: part for name, part in parts.items() if part is not None})
    for index, files in attached.items():
        with checking_job(index):
            plain[index]["attachments"] = hub.upload(files)
    return plain


class HubBatch(Batch):
    def __init__(self, hub: HubBackend, request: Frame, key: str | None) -> None:
        ids: list[str] = []
        super().__init__(ids, key)
        self._hub, self._agent = hub, request["agent"]
        self._position: tuple[str | None, int] = None, 0
        timeout = request["with"].get("timeout")
        self._ends_at = math.inf if timeout is None else uptime() + seconds_until(timeout)

        def take_ids(frame: Frame) -> None:
            ids[:] = frame.get("value", ids)

        shows_progress = request["with"].pop("progress", False)
        self._session = Session(hub, request, take_ids)
        self._session.open(changes=True)
        weakref.finalize(self, self._session.close)
        if shows_progress and ids:
            self._show_progress(str(request["with"]["address"]))

    def close(self) -> None:
        if not self._is_closed and (self._is_waiting or self._answered < len(self)):
            if self._is_waiting:
                self._session.call("close")
            else:
                self._retract_unanswered()
        self._stop_waiting()
        self._is_closed = True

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
            # After a break, the hub begins again with the first.
            self._record(each for each in ended if each[0] not in self._panels)
            if self._answered == len(self):
                self._stop_waiting()

    def _next_results(self, hangup: Hangup) -> Any:
        """Return nothing while the hub is away and the batch has time, because its jobs go on meanwhile."""
        try:
            return self._session.call("collect", {"after": self._position}, hangup)
        except HubUnreachable as error:
            if uptime() >= self._ends_at:
                raise
            log.warning("%s The batch waits for it.", error)
            hangup.requested.wait(_PAUSE_SECONDS)
            return None

    def _stop_waiting(self) -> None:
        super()._stop_waiting()
        self._session.close()

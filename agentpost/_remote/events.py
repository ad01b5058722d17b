"""An office's events, from a hub. As on a folder, what happens during a break is not told later."""

import queue
import threading
import weakref
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from agentpost._admin.reports import OfficeEvent
from agentpost._remote.link import Frame
from agentpost._remote.session import Session
from agentpost._remote.values import decode, plain_argument

_STOP_CHECK_SECONDS = 0.2


def hub_events(hub: Any, agent: str | None, stop: threading.Event) -> Iterator[OfficeEvent]:
    frames: queue.SimpleQueue[Frame] = queue.SimpleQueue()
    request = {"object": "PostOffice", "method": "events", "agent": plain_argument("agent", agent)}
    session = Session(hub, request, frames.put)
    session.open()

    def follow() -> Iterator[OfficeEvent]:
        while not stop.is_set():
            with suppress(queue.Empty):
                if event := frames.get(timeout=_STOP_CHECK_SECONDS).get("event"):
                    yield decode(event)
            if session.failure:
                raise session.failure
        session.close()

    weakref.finalize(events := follow(), session.close)
    return events

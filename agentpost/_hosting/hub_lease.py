"""A session's place at its mailbox, which a hub holds for as long as one connection is open."""

import threading
import time
from contextlib import suppress

from agentpost._core.errors import AgentPostError, HubUnreachable, NotFound
from agentpost._core.presence import HEARTBEAT_SECONDS
from agentpost._hosting.hub_back_end import HubBackEnd
from agentpost._hosting.session import HostSession
from agentpost._remote.backend import HubBackend
from agentpost._remote.link import Frame
from agentpost._remote.session import Session
from agentpost._store.session_files import Record

_RETRY_SECONDS = 1.0


class HubLease:
    """It connects in the background, so a watcher goes on following its host while the hub is away."""

    def __init__(self, back_end: HubBackEnd, agent: str) -> None:
        self._back_end, self._agent = back_end, agent
        hub = HubBackend(back_end.root, back_end.hub.token_of(agent), None)
        request = {"object": "Watcher", "method": "hold", "agent": agent, "with": {"host": back_end.host}}
        self._held = Session(hub, request, self._take)
        self._is_closed, self._has_news = threading.Event(), threading.Event()
        self._is_owner, self._wants_a_look, self._due = False, True, 0.0
        self._id: str | None = None
        self._was_idle = True
        threading.Thread(target=self._open, name="agentpost-hub", daemon=True).start()

    def beat(self, session: HostSession) -> bool:
        if self._held.failure:
            raise self._held.failure
        is_idle = session.worked is None
        if self._has_news.is_set() or is_idle != self._was_idle or time.monotonic() >= self._due:
            self._has_news.clear()
            self._was_idle, self._due = is_idle, time.monotonic() + HEARTBEAT_SECONDS * 0.9
            self._is_owner, self._wants_a_look = bool(self._run(session, "beat")), True
        return self._is_owner

    def notice(self, session: HostSession, room: int, mid_turn: bool) -> str:
        wanted, self._wants_a_look = self._wants_a_look, False
        return self._run(session, "notice", room=room, mid_turn=mid_turn) if wanted else ""

    def close(self) -> None:
        self._is_closed.set()
        self._held.close()

    def _run(self, session: HostSession, step: str, **given: object) -> str:
        said = ""

        def stepped(record: Record) -> Record:
            nonlocal said
            announcer = self._back_end.announcer(record)
            if self._id and record.is_open and record.agent == self._agent:
                with suppress(HubUnreachable, NotFound):  # The connection opens again by itself.
                    said = announcer.run(step, held=self._id, **given)
            return announcer.record

        session._change(stepped)
        return said

    def _open(self) -> None:
        while not self._is_closed.is_set():
            try:
                self._held.open()
            except (HubUnreachable, StopIteration):  # The second is for a hangup.
                self._is_closed.wait(_RETRY_SECONDS)
            except AgentPostError as refusal:
                self._held.failure = refusal
                return
            else:
                return

    def _take(self, frame: Frame) -> None:
        self._back_end.hub.note_answer()
        if "opened" in frame:
            self._id = frame["opened"]
        if "ring" in frame or "opened" in frame:
            self._has_news.set()
            self._back_end.sessions.doorbells.ring()

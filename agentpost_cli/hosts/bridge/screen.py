"""The conversation that a terminal shows. It alone is woken, so no turn starts that nobody sees."""

import os
import time

from agentpost.hosting import HostSession, Watcher

from ..host import Payload
from .conversations import BLANK_SCREEN, Conversations, keep_for_later
from .requests import Request

_REST_SECONDS = 5.0
"""How long a host that could not take a wake is left alone."""


class Screen:
    def __init__(self, conversations: Conversations) -> None:
        self._conversations = conversations
        self._blank = f"{BLANK_SCREEN}{os.getpid()}"
        self._shown = Request()
        self._held = Request()
        """The conversation that has the terminal's mailbox. It follows `_shown` between turns."""
        self._rests_until = 0.0

    @property
    def is_in_use(self) -> bool:
        return bool(self._shown.session)

    def show(self, request: Request) -> None:
        self._conversations.process = request.process or self._conversations.process
        self._shown = request._replace(session=request.session or self._blank)
        self._follow()

    def miss(self, request: Request) -> None:
        """The host could not take a wake or a reply, which is kept for the next step, prompt or attempt."""
        session = self._conversations.session(request.session)
        if request.mid_turn:
            keep_for_later(session, request.text)
            return
        self._conversations.forget_unseen(session)
        session.postpone(request.text)
        session.set_working(False)
        self._rests_until = time.monotonic() + _REST_SECONDS

    def look(self, watcher: Watcher) -> Payload | None:
        """Hold the mailbox, and return the wake that is due, if any."""
        session = self._follow()
        if not watcher.hold([session] if session else []) or time.monotonic() < self._rests_until:
            return None
        assert session
        is_idle = session.worked is None
        if is_idle and session.id != self._shown.session:
            return None
        notice = watcher.notice(session, mid_turn=self._held.mid_turn)
        if session.worked is None:
            notice = f"{notice}\n{session.take_postponed()}".strip()
        if not notice:
            return None
        if session.id == self._blank:  # The conversation that the plugin opens catches up by itself.
            session.postpone(notice)
            self._rests_until = time.monotonic() + _REST_SECONDS
            return {"event": "open"}
        if session.worked is None:
            self._conversations.forget_unseen(session)
            notice = f"{notice}\n{session.continue_turn()}".strip()
        return {"event": "wake", "session": session.id, "text": self._conversations.hand_out(session, notice)}

    def _follow(self) -> HostSession | None:
        """Return the session that has the terminal's mailbox, after moving that if it is time."""
        session = self._conversations.session(self._held.session or self._shown.session)
        if session.id != self._shown.session and session.worked is None:
            previous, session = session, self._conversations.session(self._shown.session)
            if previous.is_open and previous.process == self._conversations.process:
                was_working = session.worked is not None
                session.succeed(previous)
                session.set_working(was_working)
            self._rests_until = 0.0
        if session.id == self._shown.session:
            self._held = self._shown
        return session if self._conversations.connect(session, self._held.folder) else None

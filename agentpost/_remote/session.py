"""Something that a hub holds for a client, such as a runtime, for as long as one connection is open."""

import threading
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from typing import Any

from agentpost._core.errors import AgentPostError, HubUnreachable, NotFound
from agentpost._core.log import log
from agentpost._remote.backend import HubBackend, repeatable
from agentpost._remote.link import Frame, Hangup

_PAUSE_SECONDS = 0.5


class Session:
    """It opens itself again after a break. `on_frame` gets each frame, the `opened` ones too, in order."""

    def __init__(self, hub: HubBackend, request: Frame, on_frame: Callable[[Frame], object]) -> None:
        self._hub, self._request, self._on_frame = hub, repeatable(request), on_frame
        self._hangup, self._changed = Hangup(), threading.Condition()
        self.id: str | None = None
        self.reopens = True
        self.failure: Exception | None = None
        """Why it has ended for good, such as a revoked token."""

    def open(self, *, changes: bool = False) -> None:
        frames = self._hub.link.frames(self._request, changes=changes, hangup=self._hangup)
        self._take(next(frame for frame in frames if "opened" in frame))
        threading.Thread(target=self._follow, args=[frames], name="agentpost-hub", daemon=True).start()

    def close(self) -> None:
        self._hangup()
        with self._changed:
            self._changed.notify_all()

    def call(
        self,
        method: str,
        given: Frame | None = None,
        hangup: Hangup | None = None,
        *,
        only: str | None = None,
    ) -> Any:
        """Call what the hub holds now. If the hub has let go of it, wait until it is open again.

        With `only`, the call is for that one session, and is tried for as long as it lasts.
        """
        while not (self._hangup.requested.is_set() or (hangup and hangup.requested.is_set())):
            if self.failure:
                raise self.failure
            used = self.id
            try:
                return self.call_once(only or used, method, given, hangup)
            except SessionGone:
                if only or not self.reopens:
                    return None
            except HubUnreachable:
                if not only:
                    raise
            with self._changed:
                if self.id == used:
                    self._changed.wait(_PAUSE_SECONDS)
        return None

    def keep_calling(self, method: str, given: Frame, hangup: Hangup) -> Any:
        """`call`, however long the hub is away."""
        while True:
            try:
                return self.call(method, given, hangup)
            except HubUnreachable as error:
                if not self.reopens:
                    return None
                log.warning("%s Trying again.", error)

    def call_once(
        self, session: str | None, method: str, given: Frame | None = None, hangup: Hangup | None = None
    ) -> Any:
        try:
            request = {"session": session, "method": method, "with": given or {}}
            return self._hub.call(request, None, hangup, changes=True)
        except NotFound as error:
            raise SessionGone(str(error)) from None

    def _follow(self, frames: Generator[Frame, None, None]) -> None:
        while not self._hangup.requested.is_set():
            try:
                with closing(frames):
                    for frame in frames:
                        self._take(frame)
            except HubUnreachable as error:
                log.debug("Still trying. %s", error)
            except Exception as error:
                self.failure = error
                return
            if not self.reopens:
                self.close()
                return
            self._hangup.requested.wait(_PAUSE_SECONDS)
            frames = self._hub.link.frames(self._request, changes=False, hangup=self._hangup)

    def _take(self, frame: Frame) -> None:
        if "renew" in frame:
            with suppress(AgentPostError):  # The session's own connection then breaks too.
                self._hub.call({"session": self.id, "method": "renew"})
        self._on_frame(frame)
        if "opened" in frame:
            with self._changed:
                self.id = frame["opened"]
                self._changed.notify_all()


class SessionGone(HubUnreachable):
    """The hub no longer holds the session."""

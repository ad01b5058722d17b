"""Wakes one idle Claude Code.

As the plugin's `monitor`, each line that it prints reaches the model. Where monitors are off, or that one
has died, a hook starts it as a `watcher`, which rings a file that Claude Code watches.
"""

import json
import os
import signal
import sys
import time
from collections import deque
from contextlib import closing, suppress
from pathlib import Path

import agentpost
from agentpost import AgentPostError, Outdated
from agentpost.hosting import HostSession, Watcher, is_running, is_watcher_running

from ..dead_sessions import close_dead_sessions
from ..host import Root, launched_agent
from .process import config_folder, host_process, remove_doorbell, ring_doorbell, sessions_of_this_process

_LINE_ROOM = 500
# Claude Code drops lines that keep coming faster than one in two seconds.
_BURST_LINES, _BURST_SECONDS = 5, 12.5
_HEAD_START_SECONDS = 2.0
"""How long the monitor leaves to SessionStart for binding, and the watcher to the monitor for starting."""
_ESC_POLL_SECONDS = 0.25
_STATUS_LAG_SECONDS = 1.0
_SILENT_TURN_SECONDS = 300


def watch(role: str, root: Root) -> None:
    if pid := host_process():
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        with suppress(AgentPostError):
            close_dead_sessions("claude", root)
        try:
            with closing(Watcher("claude", f"{role}-{pid}", root=root)) as watcher:
                _WatchLoop(watcher, pid, role == "monitor", root).run()
        except Outdated as cause:
            with suppress(OSError):
                ring_doorbell()  # The hook that answers starts a watcher of the new release.
            sys.exit(f"agentpost: {cause}")


class _WatchLoop:
    def __init__(self, watcher: Watcher, pid: int, is_monitor: bool, root: Root) -> None:
        self._watcher, self._pid, self._is_monitor, self._root = watcher, pid, is_monitor, root
        self._settled = time.monotonic() + _HEAD_START_SECONDS
        self._printed: deque[float] = deque(maxlen=_BURST_LINES)

    def run(self) -> None:
        while is_running(self._pid):
            try:
                if not self._watcher.start():
                    if not self._is_monitor:
                        return
                elif not self._is_monitor and not self._is_fallback_needed():
                    return
                pause = self._look()
            except Outdated:
                raise
            except (AgentPostError, OSError):  # A monitor that ends costs a model turn, and is not restarted.
                with suppress(AgentPostError):
                    self._watcher.close()
                pause = 1.0
            self._watcher.sleep(pause)
        for session in sessions_of_this_process(self._root):
            session.close()
        remove_doorbell()

    def _is_fallback_needed(self) -> bool:
        return not is_watcher_running("claude", f"monitor-{self._pid}", root=self._root)

    def _look(self) -> float:
        """Deliver what is due, and return how long to sleep."""
        settled = time.monotonic() >= self._settled
        if not (settled or self._is_monitor):
            return _ESC_POLL_SECONDS
        sessions = sessions_of_this_process(self._root)[-1:]
        if not sessions and settled and self._is_monitor:
            sessions = self._connect_late()
        for session in sessions:
            if session.worked and self._was_interrupted(session.worked):
                session.set_working(False)
            elif session.worked and (status := self._state().get("status")):
                # No hook fires when a dialog is answered, and the tool may then run for long.
                session.set_needs_human(status == "waiting")
        for session in self._watcher.hold(sessions):
            if notice := self._watcher.notice(session, room=_LINE_ROOM, mid_turn=False):
                self._deliver(session, notice)
        return _ESC_POLL_SECONDS if any(session.worked for session in sessions) else 1.0

    def _connect_late(self) -> list[HostSession]:
        """Somebody may have joined the folder from another terminal. No hook fires for that."""
        session_id = self._state().get("sessionId") or os.environ["CLAUDE_CODE_SESSION_ID"]
        session = HostSession("claude", session_id, root=self._root)
        if session.agent:  # It has just been closed, or its SessionStart is on the way.
            return []
        return [session] if session.connect(os.getcwd(), process=self._pid, agent=launched_agent()) else []

    def _was_interrupted(self, worked: float) -> bool:
        """Esc fires no hook. Claude Code's own status shows it; failing that, only a long silence does."""
        status, silence = self._state().get("status"), agentpost.now().timestamp() - worked
        if status is None:
            return silence > _SILENT_TURN_SECONDS
        # At rest it says "idle" or, while a monitor runs, "shell".
        return silence > _STATUS_LAG_SECONDS and status not in ("busy", "waiting")

    def _state(self) -> dict[str, str]:
        """This file is internal to Claude Code, so nothing may depend on it alone."""
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads(Path(config_folder(), "sessions", f"{self._pid}.json").read_bytes()))
        return {}

    def _deliver(self, session: HostSession, notice: str) -> None:
        bursting = len(self._printed) == _BURST_LINES and time.monotonic() - self._printed[0] < _BURST_SECONDS
        if self._is_monitor and not bursting:
            self._printed.append(time.monotonic())
            with suppress(OSError):  # The monitor's reader has gone.
                os.write(sys.stdout.fileno(), f"{notice}\n".encode())
                return
        session.postpone(notice)
        ring_doorbell()

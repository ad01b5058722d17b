"""One thread beats for every consumer in the process, so that 200 idle runtimes cost one wake a second."""

import os
import threading
from collections.abc import Callable

from agentpost._core.presence import HEARTBEAT_SECONDS

Beat = Callable[[], None]


class _Heart:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._beats: dict[Beat, None] = {}
        self._running: tuple[threading.Thread, threading.Event] | None = None

    def add(self, beat: Beat) -> None:
        """Call `beat` each second. It must be quick, and must not raise."""
        with self._lock:
            self._beats[beat] = None
            if self._running is None:
                stop = threading.Event()
                thread = threading.Thread(
                    target=self._run, args=[stop], name="agentpost-heartbeat", daemon=True
                )
                thread.start()
                self._running = thread, stop

    def remove(self, beat: Beat) -> None:
        with self._lock:
            self._beats.pop(beat, None)
            if self._beats or self._running is None:
                return
            (thread, stop), self._running = self._running, None
        stop.set()
        if thread is not threading.current_thread():
            thread.join()

    def _run(self, stop: threading.Event) -> None:
        while not stop.wait(HEARTBEAT_SECONDS):
            for beat in list(self._beats):
                beat()


heart = _Heart()
os.register_at_fork(after_in_child=heart.reset)

"""Timer threads that serve all the runtimes of a process, so that 200 idle ones cost one wake a second."""

import threading
from collections.abc import Callable

from agentpost._core.presence import HEARTBEAT_SECONDS
from agentpost._store import system

Tick = Callable[[], None]


class Ticker:
    """Its thread runs only while it has something to call."""

    _running: tuple[threading.Thread, threading.Event] | None

    def __init__(self, name: str, seconds: float) -> None:
        self._name, self._seconds = name, seconds
        self._reset()
        system.register_at_fork(after_in_child=self._reset)

    def add(self, tick: Tick) -> None:
        """Call `tick` at each interval. It must be quick, and must not raise."""
        with self._lock:
            self._ticks[tick] = None
            if self._running is None:
                stop = threading.Event()
                thread = threading.Thread(target=self._run, args=[stop], name=self._name, daemon=True)
                thread.start()
                self._running = thread, stop

    def remove(self, tick: Tick) -> None:
        with self._lock:
            self._ticks.pop(tick, None)
            if self._ticks or self._running is None:
                return
            (thread, stop), self._running = self._running, None
        stop.set()
        if thread is not threading.current_thread():
            thread.join()

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._ticks: dict[Tick, None] = {}
        self._running = None

    def _run(self, stop: threading.Event) -> None:
        while not stop.wait(self._seconds):
            for tick in list(self._ticks):
                tick()


heartbeats = Ticker("agentpost-heartbeat", HEARTBEAT_SECONDS)
pool_checks = Ticker("agentpost-pool", 0.25)
"""Often enough that a dead member's letters are back well within a second."""

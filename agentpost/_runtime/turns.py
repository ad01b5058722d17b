"""Count a runtime's running turns. While there is one, the agent is `working`."""

import threading
from collections.abc import Callable

from agentpost._core.presence import Activity
from agentpost._runtime.runtime_errors import no_turn_to_end


class Turns:
    """Safe for threads. The callbacks run when the first turn begins, and when the last one ends."""

    def __init__(self, on_working: Callable[[], object], on_idle: Callable[[], object]) -> None:
        self.running = 0
        self._on_working, self._on_idle = on_working, on_idle
        self._lock = threading.Lock()

    @property
    def activity(self) -> Activity:
        return Activity.WORKING if self.running else Activity.IDLE

    def begin(self) -> None:
        with self._lock:
            self.running += 1
            if self.running == 1:
                self._on_working()

    def end(self) -> None:
        with self._lock:
            if not self.running:
                raise no_turn_to_end()
            self.running -= 1
            if not self.running:
                self._on_idle()

"""When to alert, and how often to look. Times are in seconds."""

import math
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

_STAY_SECONDS = 3
_LONGEST_BURST_SECONDS = 12
_GAP_SECONDS = 10


class Newcomers:
    """The items that the human has not been told of."""

    def __init__(self) -> None:
        self._seen_at: dict[str, float] = {}
        self._alerted_at = -math.inf

    def __bool__(self) -> bool:
        return bool(self._seen_at)

    def take_due(self, untold: Iterable[str], now: float) -> set[str]:
        """Return the items of one alert: those that have stayed, once no more come or the burst is long."""
        self._seen_at = {item: self._seen_at.get(item, now) for item in untold}
        ages = [now - seen for seen in self._seen_at.values()]
        if not ages or now - self._alerted_at < _GAP_SECONDS:
            return set()
        if min(ages) < _STAY_SECONDS and max(ages) < _LONGEST_BURST_SECONDS:
            return set()
        due = {item for item, seen in self._seen_at.items() if now - seen >= _STAY_SECONDS}
        self._seen_at = {item: seen for item, seen in self._seen_at.items() if item not in due}
        self._alerted_at = now
        return due


class Cost:
    """The processor time that a repeated step takes, so that a large office is looked at less often."""

    def __init__(self) -> None:
        # The lower of the last two times counts, because a step that finds much new mail is unusually slow.
        self._latest = deque([0.0], maxlen=2)

    @contextmanager
    def measuring(self) -> Iterator[None]:
        """Windows counts processor time in steps of 16 ms, so the time that has passed is its bound."""
        used, began = time.thread_time(), time.perf_counter()
        yield
        self._latest.append(min(time.thread_time() - used, time.perf_counter() - began))

    def interval(self, share_of_core: float, at_least: float) -> float:
        return max(at_least, min(self._latest) / share_of_core)

"""How many requests one token may make."""

import time

from agentpost import Throttled

USUAL_PER_MINUTE = 120_000


class RateLimit:
    """Each token's allowance fills evenly, and holds a minute's worth. For the event loop's thread only."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._allowances: dict[str, tuple[float, float]] = {}

    def spend(self, grant_id: str) -> None:
        now = time.monotonic()
        left, counted = self._allowances.get(grant_id, (self._per_minute, now))
        left = min(self._per_minute, left + (now - counted) * self._per_minute / 60)
        if left < 1:
            raise Throttled(f"This token is past its {self._per_minute:,} requests a minute. Slow down.")
        self._allowances[grant_id] = left - 1, now

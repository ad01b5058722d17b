"""What the hub keeps for a minute, in memory only: a form's result, and a notice for the next page."""

import secrets
import threading
from collections.abc import Callable
from datetime import datetime, timedelta

import agentpost

_LIFETIME = timedelta(minutes=1)


class RecentTexts:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._texts: dict[str, tuple[datetime, str]] = {}

    def once(self, key: str, make: Callable[[], str]) -> str:
        """Return what `make` gave for this key. Of several callers, only the first runs it."""
        with self._lock:
            now = agentpost.now()
            self._texts = {each: kept for each, kept in self._texts.items() if now - kept[0] < _LIFETIME}
            if key not in self._texts:
                self._texts[key] = now, make()
            return self._texts[key][1]

    def put(self, text: str) -> str:
        """Return the key with which `take` gives this text, once."""
        key = secrets.token_hex(8)
        self.once(key, lambda: text)
        return key

    def take(self, key: str) -> str:
        with self._lock:
            kept = self._texts.pop(key, None)
        return kept[1] if kept else ""

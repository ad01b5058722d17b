"""Passing faults: a consumer logs each once, shows it in its presence, and tries again until it is mended."""

import threading
from collections.abc import Callable

from agentpost._core.errors import StorageFailed
from agentpost._core.log import log
from agentpost._store.toml_files import MalformedFile, UnclearFormat

PASSING_FAULTS = (StorageFailed, MalformedFile, UnclearFormat)
"""The errors that somebody can mend from outside, such as a full disk or a typo in `config.toml`."""

RETRY_SECONDS = 0.25
LOOKING = "looking for mail"


class Faults:
    """The faults that last now, by the activity that each one stops. It is safe for threads."""

    def __init__(self, name: str, on_change: Callable[[], object]) -> None:
        self._name, self._on_change = name, on_change
        self._lock = threading.Lock()
        self._causes: dict[str, str] = {}

    @property
    def oldest(self) -> str:
        with self._lock:
            return next(iter(self._causes.values()), "")

    def note(self, activity: str, cause: object) -> None:
        with self._lock:
            is_new = activity not in self._causes
            self._causes[activity] = str(cause)
        if is_new:
            log.error("%s is stalled in %s, and will try again. %s", self._name, activity, cause)
            self._on_change()

    def clear(self, activity: str) -> None:
        with self._lock:
            cause = self._causes.pop(activity, None)
        if cause is not None:
            log.warning("%s is no longer stalled in %s.", self._name, activity)
            self._on_change()

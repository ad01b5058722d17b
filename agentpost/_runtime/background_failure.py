"""A failure on one of a runtime's own threads, which has no caller to raise it to."""

from collections.abc import Callable

from agentpost._core.errors import Outdated
from agentpost._core.log import log


class BackgroundFailure:
    """Keeps the first failure for the application's next call on the runtime."""

    def __init__(self, name: str, wake_waiters: Callable[[], object]) -> None:
        self._name, self._wake_waiters = name, wake_waiters
        self._failure: Exception | None = None

    def keep(self, failure: Exception) -> None:
        log.error("The runtime of %s failed in the background.", self._name, exc_info=failure)
        self._failure = self._failure or failure
        self._wake_waiters()

    def raise_if_outdated(self) -> None:
        """An upgrade closes the runtime, and a waiter must not take that for an orderly end."""
        if isinstance(self._failure, Outdated):
            raise self._failure

    def raise_if_any(self) -> None:
        failure, self._failure = self._failure, None
        if failure:
            raise failure

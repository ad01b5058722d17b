"""A job is one attempt of a `serve` handler at one letter. This is what the handler sees of it."""

from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC
from enum import Enum, auto

from agentpost._core.async_calls import in_thread
from agentpost._core.errors import InvalidInput
from agentpost._core.letters import Letter
from agentpost._core.times import When, seconds_until


class Retry(Exception):
    """Raise it in a handler to have the letter served again `after` a while. It uses up one of `retries`.

    `after` also takes the value of a Retry-After header, in seconds or as a date.
    """

    def __init__(
        self, reason: str = "The handler asked to be retried.", *, after: When | None = None
    ) -> None:
        super().__init__(reason)
        self.after: float | None = None if after is None else _seconds_to_wait(after)


def _seconds_to_wait(after: When) -> float:
    if isinstance(after, str) and after.strip()[:1].isalpha():  # An HTTP date starts with its weekday.
        from email.utils import parsedate_to_datetime

        with suppress(ValueError):
            moment = parsedate_to_datetime(after)
            after = moment.replace(tzinfo=moment.tzinfo or UTC)
    return seconds_until(after, "time to retry after")


class StopReason(Enum):
    RETRACTED = auto()
    EXPIRED = auto()
    TIMED_OUT = auto()
    SHUT_DOWN = auto()


class RunningJob:
    """One attempt of a `serve` handler at one letter. `current_job` returns it."""

    def __init__(self, letter: Letter, attempt: int) -> None:
        self.letter: Letter = letter
        self.attempt: int = attempt
        """Counts from 1, and goes up with each retry."""
        self._stop_reason: StopReason | None = None
        self._send_note: Callable[[Letter, str], None] | None = None

    def __repr__(self) -> str:
        return f"<RunningJob {self.letter.token}, attempt {self.attempt}>"

    @property
    def cancelled(self) -> bool:
        """Whether the result is no longer wanted. A sync handler should check this, and return early.

        It is set when the letter is retracted or expires, and at the timeout of `serve` or of `close`.
        """
        return self._stop_reason is not None

    def progress(self, text: str) -> None:
        """Tell the sender how the work is going. The note shows in `Panel.progress`, and wakes nobody."""
        if self._send_note and not self.cancelled:
            self._send_note(self.letter, text)

    async def progress_async(self, text: str) -> None:
        """`progress`, without blocking the event loop."""
        await in_thread(lambda: self.progress(text))


running_job: ContextVar[RunningJob] = ContextVar("running_job")


def current_job() -> RunningJob:
    """Return the job of the `serve` handler that this is called from."""
    if job := running_job.get(None):
        return job
    raise InvalidInput("No job is running here. Call current_job() in a `serve` handler, and pass it on.")

"""The errors that a runtime raises in the same words on a folder and through a hub."""

from agentpost._core.errors import CallbackFailed, InvalidInput, RuntimeClosed
from agentpost._core.times import describe_seconds


def not_running(name: str) -> RuntimeClosed:
    return RuntimeClosed(f"The runtime of {name} is not running. Use `with`, or call start().")


def no_turn_to_end() -> InvalidInput:
    return InvalidInput("No turn is running. Pair each end_work() with a begin_work().")


def no_mail_within(seconds: float) -> TimeoutError:
    return TimeoutError(f"No mail came within {describe_seconds(seconds)}.")


def failure_from_crash(name: str, cause: BaseException) -> Exception:
    """Wrap a handler's `SystemExit` or the like, which must not end the thread that it is raised in later."""
    if isinstance(cause, Exception):
        return cause
    return CallbackFailed(f"The handler of {name} raised {cause!r}, so its runtime has closed.")

"""What a handler's exception says. A task group wraps its tasks' exceptions, so these look inside."""

from contextlib import suppress

from agentpost._runtime.jobs import Retry


def error_name(error: BaseException) -> str:
    names = {type(each).__name__ for each in _ungrouped(error)}
    return names.pop() if len(names) == 1 else type(error).__name__


def error_text(error: BaseException) -> str:
    """A `Retry` alone does not say what went wrong, so the exception that led to it follows."""
    lines = []
    for each in _ungrouped(error):
        lines.append(_line(each))
        cause = each.__cause__ if each.__suppress_context__ else each.__context__
        if isinstance(each, Retry) and cause is not None:
            lines += (f"Caused by {_line(one)}" for one in _ungrouped(cause))
    return "\n".join(dict.fromkeys(lines))


def asked_pause(error: BaseException) -> float | None:
    """Return the longest pause that a `Retry` asked for, if any did."""
    pauses = (each.after for each in _ungrouped(error) if isinstance(each, Retry))
    return max((each for each in pauses if each is not None), default=None)


def _line(error: BaseException) -> str:
    with suppress(Exception):  # The exception's own `__str__` may fail.
        if text := str(error):
            return f"{type(error).__name__}: {text}"
    return type(error).__name__


def _ungrouped(error: BaseException) -> list[BaseException]:
    if isinstance(error, BaseExceptionGroup):
        return [each for member in error.exceptions for each in _ungrouped(member)]
    return [error]

"""Times and durations as people write and read them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from agentpost._core.errors import InvalidInput
from agentpost._store.system.clock import unix_nanoseconds, unix_seconds

When = float | str | timedelta | datetime
"""Seconds from now, a duration such as "90m", or a moment."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNIT_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "": 1}
_PART_SECONDS = {**_UNIT_SECONDS, "w": 7 * 86400, "ms": 0.001}
_PART = r"([0-9]+(?:\.[0-9]+)?) *(ms|[wdhms]) *"


# The seconds by which the clock is ahead of the system's. Only `agentpost.testing.Clock` changes this.
clock_offset = 0.0


def now() -> datetime:
    """Return the time by which the office decides, in UTC. `agentpost.testing.Clock` can move it."""
    return _EPOCH + timedelta(seconds=clock_offset, microseconds=unix_nanoseconds() // 1000)


def timestamp() -> float:
    """Return `now()` as seconds since 1970."""
    return unix_seconds() + clock_offset


def parse_moment(text: str) -> datetime:
    """Read an ISO 8601 time. One without a zone is local time."""
    return datetime.fromisoformat(text).astimezone(UTC)


def parse_duration(text: str) -> float:
    """Return the seconds in a text such as "30", "90s", "2m", "1.5h", "1d", "2w", "500ms" or "1h30m"."""
    plain = text.strip().lower()
    if re.fullmatch(f"(?:{_PART})+", plain):
        return sum(float(number) * _PART_SECONDS[unit] for number, unit in re.findall(_PART, plain))
    unit = plain[-1:] if plain[-1:] in _UNIT_SECONDS else ""
    try:
        return float(plain.removesuffix(unit)) * _UNIT_SECONDS[unit]
    except ValueError:
        raise InvalidInput(
            f"{text!r:.80} is not a duration. Give seconds, or a duration such as 90s, 30m, 2h or 1d."
        ) from None


def future_moment(when: When, start: datetime, what: str) -> datetime:
    try:
        moment = _moment(when, start)
    except (ValueError, TypeError, OverflowError):
        raise _not_a_time(when, what) from None
    if moment <= start:
        raise InvalidInput(f"The {what} must be in the future.")
    return moment


def end_of_delay(delay: When | None, start: datetime) -> datetime | None:
    """Return None for no delay, which includes zero and a moment that has passed."""
    if delay is None or not seconds_until(delay, "delay"):
        return None
    try:
        return _moment(delay, start)
    except OverflowError:
        raise _not_a_time(delay, "delay") from None


def seconds_until(when: When, what: str = "timeout") -> float:
    """Return how long to wait, which is not at all for a moment that has passed."""
    try:
        seconds = _length(when)
        if seconds is None:
            return max(0, (_moment(when, start := now()) - start).total_seconds())
        if seconds >= 0:
            return seconds
    except (ValueError, TypeError, OverflowError):
        pass
    raise _not_a_time(when, what)


def _length(when: When) -> float | None:
    """Return the seconds in a duration, or None for a moment."""
    if isinstance(when, bool):
        raise TypeError
    if isinstance(when, str):
        with suppress(InvalidInput):
            return parse_duration(when)
    if isinstance(when, str | datetime):
        return None
    return when.total_seconds() if isinstance(when, timedelta) else when


def _moment(when: When, start: datetime) -> datetime:
    if (seconds := _length(when)) is not None:
        return start + timedelta(seconds=seconds)
    return when.astimezone(UTC) if isinstance(when, datetime) else parse_moment(str(when).strip())


def _not_a_time(when: When, what: str) -> InvalidInput:
    return InvalidInput(
        f"{when!r:.80} is not a valid {what}. Give seconds from 0 up, a duration such as 90s, 30m, 2h or 1d, "
        "or an ISO 8601 time."
    )


def describe_age(age: timedelta) -> str:
    """Round a duration down to its largest unit, such as "3h"."""
    seconds = max(0, int(age.total_seconds()))
    unit = next((unit for unit, size in _UNIT_SECONDS.items() if seconds >= size), "s")
    return f"{seconds // _UNIT_SECONDS[unit]}{unit}"


def describe_seconds(seconds: float) -> str:
    return "1 second" if seconds == 1 else f"{seconds:g} seconds"


def moment_ago(when: When, what: str) -> datetime:
    """Return a moment that is given as such, or as a duration that counts back from now."""
    seconds = seconds_until(when, what)
    try:
        return _moment(when, now()) if _length(when) is None else now() - timedelta(seconds=seconds)
    except OverflowError:
        raise InvalidInput(f"The {what} is too far back. Give a shorter duration.") from None

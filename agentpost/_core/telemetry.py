"""What sends and handlers tell of themselves: a trace's context, spans, and a DEBUG line for each letter.

Only an application that has imported `logging` or OpenTelemetry can be listening. So this module looks
among the loaded modules, and a command never pays for importing either.
"""

import os
import re
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING

from agentpost._core.letters import Envelope

if TYPE_CHECKING:
    from logging import Logger

_DEBUG = 10
_served_trace: ContextVar[str] = ContextVar("served_trace", default="")
_NO_SPAN = nullcontext()


def is_tracing() -> bool:
    """Say whether the application has set a tracer provider."""
    trace = sys.modules.get("opentelemetry.trace")
    get_provider = getattr(trace, "get_tracer_provider", None)  # Another thread may still be importing it.
    return bool(trace and get_provider and not isinstance(get_provider(), trace.ProxyTracerProvider))


def checked_traceparent(text: str) -> str:
    """Return a W3C `traceparent`, or nothing if the text is none. A bad one must not spoil its letter."""
    return text if text and re.fullmatch(r"00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}", text) else ""


def current_traceparent() -> str:
    """Return the W3C `traceparent` that a letter sent from here would follow, or nothing.

    Give it to a child process as `TRACEPARENT`, and the child's letters stay in the trace.
    """
    return trace_to_follow(None, None)


def follow_trace(traceparent: str) -> None:
    """Keep what this thread or task sends from now on in a client's trace."""
    _served_trace.set(checked_traceparent(traceparent))


def trace_to_follow(replying_to: Envelope | None, working_on: Envelope | None) -> str:
    """A process without a tracer passes on the context that it was given, so the trace has no gap."""
    cause = (
        (replying_to and replying_to.traceparent)
        or _served_trace.get()
        or (working_on and working_on.traceparent)
        or ""
    )
    if is_tracing():
        from agentpost._core import spans

        cause = spans.closest_in_trace(cause)
    return cause or checked_traceparent(os.environ.get("TRACEPARENT", ""))


def producing(
    operation: str, agent: str, replying_to: Envelope | None, working_on: Envelope | None
) -> AbstractContextManager[object]:
    """Enter this around the making of a letter, and call `describe_span` once it is made."""
    if not is_tracing():
        return _NO_SPAN
    from agentpost._core import spans

    return spans.produce(operation, agent, trace_to_follow(replying_to, working_on))


def describe_span(operation: str, letter: Envelope) -> None:
    if letter.traceparent and is_tracing():
        from agentpost._core import spans

        spans.describe(operation, letter, letter.recipients)


def handling(agent: str, letter: Envelope) -> AbstractContextManager[object]:
    """Enter this around a handler, in the handler's own task."""
    if log := _debug_log():
        log.debug("%s is serving %s from %s.", agent, letter.token, letter.sender)
    _served_trace.set(letter.traceparent)
    if not is_tracing():
        return _NO_SPAN
    from agentpost._core import spans

    return spans.process(agent, letter)


def log_sent(letters: Iterable[Envelope]) -> None:
    """The line holds no sender's text, because logs are kept less privately than mail."""
    if log := _debug_log():
        for each in letters:
            log.debug(
                "%s sent the %s %s to %s.", each.sender, each.kind, each.token, ", ".join(each.recipients)
            )


def _debug_log() -> "Logger | None":
    return log if "logging" in sys.modules and (log := _logger()).isEnabledFor(_DEBUG) else None


@cache
def _logger() -> "Logger":
    from agentpost._core.log import log

    return log

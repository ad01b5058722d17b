"""Spans by OpenTelemetry's messaging conventions. This is imported only once a tracer provider is set."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from opentelemetry import trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from agentpost._core.letters import Envelope

_TRACE_ID = slice(3, 35)
_format = TraceContextTextMapPropagator()
_tracer = trace.get_tracer("agentpost")


def closest_in_trace(cause: str) -> str:
    """Return the current span's context, unless the letter that is the cause belongs to another trace."""
    carrier: dict[str, str] = {}
    _format.inject(carrier)
    current = carrier.get("traceparent", "")
    return current if not cause or current[_TRACE_ID] == cause[_TRACE_ID] else cause


def produce(operation: str, agent: str, parent: str) -> AbstractContextManager[None]:
    """`operation` is "send", or "create" for a letter that is delivered together with others."""
    return _span(operation, trace.SpanKind.PRODUCER, agent, parent)


def describe(operation: str, letter: Envelope, destination: Sequence[str]) -> None:
    """Name the current span after its letter, which a send knows only when it has composed it."""
    span, names = trace.get_current_span(), ",".join(destination)
    span.update_name(f"{operation} {names}" if len(destination) == 1 else operation)
    span.set_attributes(
        {
            "messaging.destination.name": names,
            "messaging.message.id": letter.message_id,
            "messaging.message.conversation_id": letter.thread_id,
        }
    )


@contextmanager
def process(agent: str, letter: Envelope) -> Iterator[None]:
    with _span("process", trace.SpanKind.CONSUMER, agent, letter.traceparent):
        describe("process", letter, [agent])
        yield


@contextmanager
def _span(operation: str, kind: trace.SpanKind, agent: str, parent: str) -> Iterator[None]:
    # An empty span stands in for a missing parent, or every job would join the trace that began `serve`.
    outer = trace.set_span_in_context(trace.INVALID_SPAN)
    inner = _format.extract({"traceparent": parent}, outer)
    creation = trace.get_current_span(inner).get_span_context()
    links = [trace.Link(creation)] if kind is trace.SpanKind.CONSUMER and creation.is_valid else []
    attributes = {
        "messaging.system": "agentpost",
        "messaging.system.name": "agentpost",  # The conventions have renamed it, and back ends read either.
        "messaging.operation.name": operation,
        "messaging.operation.type": operation,
        "messaging.client.id": agent,
    }
    with _tracer.start_as_current_span(operation, inner, kind, attributes, links) as span:
        try:
            yield
        except Exception as error:
            span.set_attribute("error.type", type(error).__qualname__)
            raise

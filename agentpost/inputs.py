"""For programs that take durations and paths from a user: read them as the library does."""

from agentpost._core.times import parse_duration
from agentpost._store.store import absolute_path

__all__ = ["absolute_path", "parse_duration"]

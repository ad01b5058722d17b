"""For programs that take addresses, durations and paths from a user: read them as the library does."""

from agentpost._core.names import is_remote
from agentpost._core.times import parse_duration, seconds_until
from agentpost._store.store import absolute_path

__all__ = ["absolute_path", "is_remote", "parse_duration", "seconds_until"]

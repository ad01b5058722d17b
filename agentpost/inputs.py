"""For programs that take addresses, durations, paths and data from a user: read them as the library does."""

from agentpost._core.letter_data import parse_data
from agentpost._core.names import is_remote
from agentpost._core.times import parse_duration, seconds_until
from agentpost._directory.addressing import fold
from agentpost._store.store import absolute_path

__all__ = ["absolute_path", "fold", "is_remote", "parse_data", "parse_duration", "seconds_until"]

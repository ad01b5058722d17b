"""For programs that keep files of their own: read and write them as the library does."""

from agentpost._store.files import reading, replace

__all__ = ["reading", "replace"]

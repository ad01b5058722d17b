"""For programs that keep files of their own: write them as the library does."""

from agentpost._store.files import replace

__all__ = ["replace"]

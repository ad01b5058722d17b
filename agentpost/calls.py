"""For a program that serves the library's own client, as the hub does."""

from agentpost._calls.rights import Rights
from agentpost._calls.server import CallServer
from agentpost._remote.link import PULSE_SECONDS

__all__ = ["PULSE_SECONDS", "CallServer", "Rights"]

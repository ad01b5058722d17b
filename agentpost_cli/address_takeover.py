"""Say when a new agent or group takes over an address."""

from collections.abc import Iterator
from contextlib import contextmanager

from agentpost import Directory
from agentpost_cli.output import note


@contextmanager
def warning_of_takeover(directory: Directory, name: str) -> Iterator[None]:
    """Wrap a block that may make an agent or a group. The warning comes only if the block succeeds."""
    warning = directory.takeover_warning(name)
    yield
    if warning:
        note(f"warning: {warning}")

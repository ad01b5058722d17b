"""How this office stands with the others."""

from datetime import datetime

import attrs

from agentpost._core.times import describe_age


@attrs.frozen
class Spool:
    """Another office, and the mail that it has not confirmed yet."""

    office: str
    is_online: bool
    last_heard: datetime | None
    letters: int
    size: int
    """In bytes."""
    oldest: datetime | None

    def describe(self, now: datetime) -> str:
        if not self.letters:
            return "the spool is empty"
        age = f", the oldest {describe_age(now - self.oldest)} old" if self.oldest else ""
        return f"{self.letters:,} in the spool, {self.size:,} bytes{age}"


@attrs.frozen
class Link:
    """The relay of this office."""

    office: str
    server: str
    is_running: bool
    is_connected: bool
    problem: str
    """Why a running relay is not connected."""
    spools: tuple[Spool, ...]

    def describe(self) -> str:
        if not self.is_running:
            return "the relay is not running"
        if self.is_connected:
            return f"the relay is connected to {self.server}"
        return f"the relay is not connected: {self.problem}"

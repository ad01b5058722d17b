"""For programs that carry mail between offices, as `agentpost relay` does over NATS.

A `Relay` holds every rule, and leaves to its transport only the moving of bytes.
"""

from typing import TYPE_CHECKING

from agentpost._relay.status import (
    Link,
    Spool,
    link_status,
    link_status_async,
    retire_office,
    retire_office_async,
)

__all__ = [
    "Link",
    "Parcel",
    "Relay",
    "Spool",
    "link_status",
    "link_status_async",
    "retire_office",
    "retire_office_async",
]

if TYPE_CHECKING:
    from agentpost._relay.endpoint import Parcel, Relay
else:

    def __getattr__(name: str) -> object:
        if name not in ("Parcel", "Relay"):
            raise AttributeError(f"module 'agentpost.relay' has no attribute {name!r}")
        from agentpost._relay import endpoint  # `status` has no use for it.

        return getattr(endpoint, name)

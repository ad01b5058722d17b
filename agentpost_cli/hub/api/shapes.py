"""What requests carry, and the few responses that are not the library's own values."""

from typing import Annotated, Any, Literal, Self

import msgspec
from msgspec import Meta, Struct

from agentpost import Envelope, Hit, Hits, Listing, ProfileKind


class Request(Struct, forbid_unknown_fields=True, kw_only=True):
    def given(self, *, but: tuple[str, ...] = ()) -> dict[str, Any]:
        """Return the fields that the caller set, as keywords for the library."""
        fields = msgspec.structs.asdict(self)
        return {name: value for name, value in fields.items() if value is not None and name not in but}


class ProfileChange(Request):
    """Project roots are left out: they decide who acts in a folder on the hub's machine."""

    display_name: str | None = None
    kind: ProfileKind | None = None
    summary: str | None = None
    organization: str | None = None
    roles: list[str] | None = None
    projects: list[str] | None = None
    specialties: list[str] | None = None
    handles: list[str] | None = None
    does_not_handle: list[str] | None = None
    interrupted_by: list[str] | None = None
    interrupts_per_hour: int | None = None
    private: bool | None = None


class Joining(ProfileChange):
    name: Annotated[str, Meta(description="Without one, the hub issues a name.")] | None = None


class Page(Struct):
    envelopes: list[Envelope]
    cursor: Annotated[str, Meta(description="Pass it back as `since` to get what comes after these.")]
    total: int

    @classmethod
    def of(cls, listing: Listing) -> Self:
        return cls(list(listing), listing.cursor, listing.total)


class Found(Struct):
    hits: list[Hit]
    total: int

    @classmethod
    def of(cls, hits: Hits) -> Self:
        return cls(list(hits), hits.total)


class Count(Struct):
    unread: int


class Group(Struct):
    name: str
    members: list[str]


class Health(Struct):
    status: Literal["ok"]
    version: str

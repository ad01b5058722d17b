"""What an office tells all the others about its agents, as compressed JSON."""

import json
import zlib
from typing import TypeVar

import attrs

from agentpost._core.conversion import from_data, parse_json, to_data
from agentpost._core.errors import InvalidInput
from agentpost._core.presence import Presence
from agentpost._core.profiles import Profile

MAX_AGENTS = 10_000
_MAX_INFLATED_BYTES = 16 * 1024 * 1024


@attrs.frozen
class Profiles:
    profiles: list[Profile]


@attrs.frozen
class Pulse:
    """Who is there. That it keeps coming shows that the office is alive."""

    installation: str
    """Tells apart two offices that were given one name."""
    agents: dict[str, Presence]
    run: str = ""
    """Names this start of the relay, and sorts after earlier ones. A 2.0 relay sends none."""


Bulletin = TypeVar("Bulletin", Profiles, Pulse)


def encode_bulletin(bulletin: Profiles | Pulse) -> bytes:
    return zlib.compress(json.dumps(to_data(bulletin)).encode())


def decode_bulletin(data: bytes, kind: type[Bulletin]) -> Bulletin:
    try:
        text = zlib.decompressobj().decompress(data, _MAX_INFLATED_BYTES)
    except zlib.error:
        raise InvalidInput("It is not compressed with zlib.") from None
    return from_data(parse_json(text), kind)

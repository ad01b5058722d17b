"""What relays say to each other. A batch, the data of one `Parcel`, is lines of `[KIND, FIELDS]`."""

import json
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from typing import get_args

import attrs

from agentpost._core.checks import is_name
from agentpost._core.conversion import from_data, parse_json, to_data
from agentpost._core.errors import InvalidInput
from agentpost._core.ids import is_token
from agentpost._core.letters import Notify

MAX_BATCH_BYTES = 512 * 1024
"""This is half of the largest message that a default NATS server takes."""
PIECE_CHARACTERS = 64 * 1024
"""JSON spends at most six bytes on a character, so a piece always fits a batch."""
MAX_PIECES = 32
CHUNK_BYTES = 180 * 1024
"""In base64, two chunks of a file fit a batch."""
MAX_AUDITED = 1024
"""This many of the longest tokens, each with a name, fit in a batch."""
_MAX_TOKENS = 4096
_MAX_EPOCH = 2**53
_PIECES_PER_BATCH = 32
"""A relay takes in a batch at one go, and must get back to its connection soon even on a slow disk."""


@attrs.frozen
class Piece:
    """Part of a letter's text. Most letters are one piece."""

    token: str
    index: int
    count: int
    text: str
    epoch: int = 0
    """The sender's office begins a new one with each `Clearance`."""


@attrs.frozen
class Offer(Piece):
    """A piece of a letter that has files. A 2.0 office would drop the files, and does not know this kind."""


@attrs.frozen
class Fetch:
    """Send the next stretch of an offered letter's file."""

    token: str
    number: int
    offset: int


@attrs.frozen
class Chunk:
    """Part of a file, in base64."""

    token: str
    number: int
    offset: int
    data: str
    ends_stretch: bool


@attrs.frozen
class Confirmation:
    """The letter is on the other office's disk, for all of its recipients there but these."""

    token: str
    unknown: tuple[str, ...] = ()
    refusal: str = ""
    """Why nobody there got it, if nobody did."""
    holders: tuple[str, ...] = ()
    """Those who got it."""
    run: str = ""
    """The id of that office's running relay, as its `Pulse` gives it."""


@attrs.frozen
class Audit:
    """Does the office still have these letters, which it confirmed?"""

    holders: dict[str, str]
    """Each letter's token, with one of those who got it."""


@attrs.frozen
class AuditResult:
    run: str
    held: tuple[str, ...]
    """These are in a mailbox, or were deleted on purpose."""
    lost: tuple[str, ...]


@attrs.frozen
class Report:
    """What has become of one agent's copy."""

    token: str
    name: str
    event: str
    time: datetime


@attrs.frozen
class Recall:
    """Report again on these copies of one agent, in case reports were lost."""

    name: str
    known: dict[str, int]
    """Each letter's token, with the number of its reports that have arrived."""


@attrs.frozen
class Ring:
    """The sender asks for attention again."""

    token: str
    name: str
    notify: Notify


@attrs.frozen
class Inquiry:
    """Which of these closed letters may be forgotten? Pieces from before `epoch` are being ignored.

    Only a 2.0 office names letters. Later ones forget none.
    """

    tokens: tuple[str, ...]
    epoch: int


@attrs.frozen
class Clearance:
    """No piece of these letters will be sent in `epoch` or later."""

    tokens: tuple[str, ...]
    epoch: int


Item = (
    Piece
    | Offer
    | Fetch
    | Chunk
    | Confirmation
    | Audit
    | AuditResult
    | Report
    | Recall
    | Ring
    | Inquiry
    | Clearance
)

_KINDS: dict[str, type[Item]] = {kind.__name__.lower(): kind for kind in get_args(Item)}


def cut(token: str, text: str, epoch: int, kind: type[Piece] = Piece) -> list[Piece]:
    starts = range(0, len(text), PIECE_CHARACTERS)
    return [
        kind(token, index, len(starts), text[start : start + PIECE_CHARACTERS], epoch)
        for index, start in enumerate(starts)
    ]


def pack(items: Iterable[Item]) -> Iterator[bytes]:
    batch, pieces = bytearray(), 0
    for item in items:
        line = json.dumps([type(item).__name__.lower(), to_data(item)], ensure_ascii=False).encode() + b"\n"
        if pieces == _PIECES_PER_BATCH or len(batch) + len(line) > MAX_BATCH_BYTES:
            yield bytes(batch)
            batch, pieces = bytearray(), 0
        batch += line
        pieces += isinstance(item, Piece)
    if batch:
        yield bytes(batch)


def read_item(line: bytes) -> Item:
    match parse_json(line):
        case [str(kind), fields] if kind in _KINDS:
            item: Item = from_data(fields, _KINDS[kind])
            if _is_sound(item):
                return item
    raise InvalidInput("It is nothing that this version knows.")


def _is_sound(item: Item) -> bool:
    match item:
        case Inquiry() | Clearance():
            return 0 <= item.epoch <= _MAX_EPOCH and _are_tokens(item.tokens, _MAX_TOKENS)
        case Audit():
            return _are_tokens(item.holders, MAX_AUDITED) and all(map(is_name, item.holders.values()))
        case AuditResult():
            return _are_tokens(item.held + item.lost, MAX_AUDITED)
        case Recall():
            return _are_tokens(item.known, MAX_AUDITED) and bool(is_name(item.name))
        case Fetch() | Chunk() if min(item.number, item.offset) < 0:
            return False
        case Confirmation() if not all(map(is_name, item.holders)):
            return False
    return bool(is_token(item.token))


def _are_tokens(texts: Collection[str], limit: int) -> bool:
    return len(texts) <= limit and all(map(is_token, texts))

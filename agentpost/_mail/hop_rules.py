"""Tell a loop from work: how far a letter is from a fresh start, and when its wake is held."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import attrs

from agentpost._core.letters import Envelope, Kind
from agentpost._core.settings import Settings

CHATTER_LIMIT = 10
STEPS_WITHOUT_WORK = 3
"""A coding agent needs this many steps to wake, read a letter and claim it. More steps are work."""

_SHORT_BYTES = 160
_CURT_BYTES = 20
# This pattern finds a number, a path, a file name or a piece of code.
_SPECIFIC = r"[\d`/\\_=#<>{}\[\]]|\w\(|[A-Za-z]\.[a-z]|[a-z][A-Z]"


class Count(NamedTuple):
    """What a letter carries, and what a turn passes on. The default is a fresh start."""

    hops: int = 0
    chatter: int = 0


def caused_by(letters: Iterable[Envelope]) -> Count:
    """Return the count for what is sent because of these letters. With none, a human is the cause.

    The freshest letter decides, so that old or held mail never holds up the request that it came with.
    A loop still ends, because the lowest count in it rises with each round.
    """
    return _freshest([Count(each.hops + 1, each.chatter) for each in letters])


def inherited(turn: Count | None, replying_to: Envelope | None) -> Count:
    """Return the count that a new letter takes over from its turn and from its original."""
    counts = [] if turn is None else [turn]
    if replying_to:
        counts.append(caused_by([replying_to]))
    return _freshest(counts)


def chatter_of(before: Count, kind: Kind, body: str, *, has_payload: bool) -> int:
    """Return the chatter of a letter that a coding agent sends without having done any work."""
    text = body.strip()
    size = len(text.encode())
    if not before.hops or kind is not Kind.LETTER or has_payload:
        return 0
    if size > _SHORT_BYTES or re.search(_SPECIFIC, text):
        return 0
    return before.chatter + (2 if size <= _CURT_BYTES else 1)


def on_purpose(letter: Envelope) -> Envelope:
    """Return a letter as it counts when its sender rings again: that is a decision, and no chatter."""
    return attrs.evolve(letter, chatter=0)


def why_held(letter: Envelope, settings: Settings) -> str:
    """Return why a letter wakes nobody, or nothing if it may wake."""
    if letter.hops > settings.hop_limit:
        return (
            f"wake held: {letter.hops} hops is past the limit of {settings.hop_limit}; "
            "a human's letter or a finished task starts the count again"
        )
    if letter.chatter > CHATTER_LIMIT:
        return (
            "wake held: the last letters were short and named nothing, which looks like a loop; "
            "it is stored, and if it matters, ask a question or run `agentpost notify NAME ID`"
        )
    return ""


def _freshest(counts: list[Count]) -> Count:
    return Count(*map(min, zip(*counts, strict=True)))

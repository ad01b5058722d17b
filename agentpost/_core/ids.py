"""Message ids. The token inside an id is a ULID, and is also the letter's file name."""

import os
import re

from agentpost._core.errors import InvalidInput
from agentpost._store.system.clock import unix_nanoseconds

_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_PAIRS = [first + second for first in _ALPHABET for second in _ALPHABET]
MAX_SERIES = 1_000_000
_SERIES_MARK = "000"
_SUFFIX = "@agentpost.local"

# A token need not be a ULID, because migrated mail keeps the ids that it came with.
is_token = re.compile(r"[0-9A-Za-z][0-9A-Za-z_-]{0,63}").fullmatch

_latest_nanoseconds = 0


def new_token() -> str:
    """Make a token that sorts after all that this process made before it."""
    global _latest_nanoseconds
    # Nanoseconds in place of ULID's usual counter keep threads in order without a lock.
    now = _latest_nanoseconds = max(unix_nanoseconds(), _latest_nanoseconds + 1)
    milliseconds, nanoseconds = divmod(now, 1_000_000)
    value = milliseconds << 80 | nanoseconds << 60 | int.from_bytes(os.urandom(8)) >> 4
    return "".join([_PAIRS[value >> shift & 1023] for shift in range(120, -1, -10)])


def new_series() -> str:
    """Make the first token of a series. It has a mark before its last four characters."""
    return f"{new_token()[:-7]}{_SERIES_MARK}0000"


def has_series_mark(token: str) -> bool:
    """One in 32,768 other tokens has it by chance."""
    return token[-7:-4] == _SERIES_MARK


def in_series(token: str, index: int) -> str:
    """Return one of `MAX_SERIES` tokens that differ from a new one only in their end, and sort by index."""
    return token[:-4] + _PAIRS[index >> 10] + _PAIRS[index & 1023]


def series_begun_by(token: str) -> str | None:
    """Return what all tokens of a series begin with, if this one could be its first."""
    return token[:-4] if token == in_series(token, 0) else None


def id_of(token: str) -> str:
    return f"<{token}{_SUFFIX}>"


def _is_ulid(text: str) -> bool:
    return re.fullmatch(f"[0-7][{_ALPHABET}]{{25}}", text) is not None


def looks_like_id(text: str) -> bool:
    """Stricter than `is_token`, which any agent's name would pass."""
    return _SUFFIX in text or _is_ulid(text.strip())


def token_of(message_id: str) -> str:
    """Return the bare token of an id that is given whole, without its brackets, or bare already."""
    if isinstance(message_id, str) and len(message_id) < 1000:
        token = message_id.strip().removeprefix("<").removesuffix(">").removesuffix(_SUFFIX)
        if is_token(token):
            # A ULID means the same in small letters. A whole id may be another writer's, and stays.
            is_retyped = not token.isupper() and _SUFFIX not in message_id and _is_ulid(token.upper())
            return token.upper() if is_retyped else token
    if hasattr(message_id, "message_id"):
        raise InvalidInput(f"This takes an id, not the {type(message_id).__name__}. Pass its `.message_id`.")
    shown = message_id[:80] if isinstance(message_id, str) else message_id
    raise InvalidInput(f"{shown!r:.80} is not a message id. Copy one from a receipt or a listing.")

"""Mailbox names and addresses. A name is ASCII, because it is also a folder and a header.

An address is `name` for an agent of this office, and `name@office` for an agent of another.
"""

import re

OPERATOR_NAME = "operator"
"""The mailbox of the human in charge. Every office has it, and it is not counted among the agents."""
OPERATOR_ALIASES = ("user", "human")

_LONGEST = 56  # It leaves room for the ending that tells two texts apart.


def is_remote(address: str) -> bool:
    """Say whether an address names another office, as `name@office` does."""
    return "@" in address


def split_address(address: str) -> tuple[str, str]:
    """Return the agent's name and its office. The office of a local address is empty."""
    name, _, office = address.partition("@")
    return name, office


def composed(text: str) -> str:
    """Return the one form of a text whose accents may be characters of their own."""
    if text.isascii():
        return text
    import unicodedata

    return unicodedata.normalize("NFC", text)


def needs_spelling(text: object) -> bool:
    """Say whether this is a name with letters beyond ASCII, and no path or address."""
    return (
        isinstance(text, str)
        and not text.isascii()
        and any(map(str.isalnum, text))
        and not re.search(r"[/\\,@:]", text)
    )


def spelt_in_ascii(text: str) -> str:
    """Return "jose-garcia" for "José García", or nothing for a text without letters or digits."""
    from anyascii import anyascii

    plain = re.sub("['`]", "", anyascii(text[:200])).lower()
    return "-".join(re.findall("[a-z0-9]+", plain))[:_LONGEST].rstrip("-")


def label_of(text: str) -> str:
    """Return what is the same however a name was typed."""
    return " ".join(composed(text.casefold()).split())


def names_for(text: str) -> tuple[str, str]:
    """Return a text's name, and the one that it gets if that is somebody else's."""
    import zlib

    label = label_of(text)
    name = spelt_in_ascii(label) or "agent"
    return name, f"{name}-{zlib.crc32(label.encode(errors='replace')) % 16**6:06x}"

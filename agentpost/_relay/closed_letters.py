"""The letters from one office that no mailbox holds, and that must not be delivered (again).

They are remembered for good, because that office may be restored from a backup of any age.
"""

from agentpost._core.letters import Envelope
from agentpost._directory.other_offices import RemoteOffice
from agentpost._store.digest_set import DigestSet

_COMPACTED_AT_ONCE = 4096


class ClosedLetters:
    """Any process closes a letter with a file in `closed/`. The relay compacts those into digests."""

    def __init__(self, remote: RemoteOffice) -> None:
        self._remote, self._digests = remote, DigestSet(remote.digests_path)

    def __contains__(self, token: str) -> bool:
        return self._remote.unserved(token) is not None or token in self._digests

    def add(self, token: str) -> None:
        self._remote.close({token: []})

    def unserved(self, letter: Envelope) -> list[str] | None:
        """Return who got no copy here of a closed letter, or None if the letter is not closed."""
        token = letter.token
        if token not in self._digests:
            return self._remote.unserved(token)
        return [name for name in letter.recipients if _unserved(token, name) in self._digests]

    def mark_replaced(self, token: str, sender: str, names: list[str]) -> None:
        """Close a letter for only some of its recipients, who have had its replacement first."""
        self._digests.add(_replaced(token, sender, name) for name in names)

    def is_replaced(self, letter: Envelope, name: str) -> bool:
        return _replaced(letter.token, letter.sender, name) in self._digests

    def compact(self) -> bool:
        """Replace some of the files with digests, and return whether there were any files."""
        tokens = self._remote.closed()[:_COMPACTED_AT_ONCE]
        unserved = [_unserved(token, name) for token in tokens for name in self._remote.unserved(token) or ()]
        self._digests.add([*tokens, *unserved])
        self._remote.forget(tokens)
        return bool(tokens)


def _unserved(token: str, address: str) -> str:
    return f"{token} unserved {address}"


def _replaced(token: str, sender: str, name: str) -> str:
    return f"{token} replaced {sender} {name}"

"""A set of texts that is kept for good, at eight bytes each, and that shows none of them."""

import hashlib
from bisect import bisect_left
from collections.abc import Iterable

from agentpost._store import files

_SIZE = 8


class DigestSet:
    """The file is the sorted digests, end to end. Only one process may use it at a time."""

    def __init__(self, path: str) -> None:
        self._path, self._data = path, files.read(path)

    def __contains__(self, text: str) -> bool:
        digest = _digest(text)
        return self._data.startswith(digest, self._offset(digest))

    def add(self, texts: Iterable[str]) -> None:
        """The texts are on the disk when this returns."""
        parts, start = [], 0
        for digest in sorted({_digest(text) for text in texts if text not in self}):
            end = self._offset(digest)
            parts += [self._data[start:end], digest]
            start = end
        if parts:
            data = b"".join([*parts, self._data[start:]])
            files.replace(self._path, data)
            self._data = data

    def _offset(self, digest: bytes) -> int:
        data = self._data
        starts = range(0, len(data) - _SIZE + 1, _SIZE)
        return _SIZE * bisect_left(starts, digest, key=lambda start: data[start : start + _SIZE])


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=_SIZE).digest()

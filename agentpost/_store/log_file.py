"""A log of lines that is read by offset, and from which lines can be dropped. Every line keeps its offset.

A trimmed log starts with `#OFFSET PLACE`: from byte PLACE on, the file is the log from OFFSET on. Before
that come the older lines that were kept, and a line `@OFFSET` says where each run of them belongs.
"""

import os
import re
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from agentpost._store import files, system

Piece = tuple[int, bytes]
"""Some text of a log, after its offset."""

_HEADER = b"#%015d %015d\n"
_HEADER_BYTES = len(_HEADER % (0, 0))
_KEPT_TAIL_BYTES = 256
"""The last lines always stay, because they say when an agent was last active."""
_LEAST_DROPPED_BYTES = 4096
_PAUSE_SECONDS, _MOST_PAUSES = 0.002, 500


class _Tail(NamedTuple):
    """The part of a log from which nothing has been dropped."""

    offset: int = 0
    place: int = 0


class LogFile:
    def __init__(self, path: str) -> None:
        self.path = path
        self._measured: tuple[files.Signature | None, int, int] = None, 0, 0

    def exists(self) -> bool:
        return files.exists(self.path)

    def size(self) -> int:
        """Return the offset of the end."""
        return self._measure()[1]

    def trimmed_up_to(self) -> int:
        return self._measure()[0]

    def read(self, start: int, end: int) -> bytes:
        return b"".join([data for _, data in self.pieces(start, end)])

    def pieces(self, start: int, end: int) -> list[Piece]:
        """Return what is left between two offsets."""
        if start >= end:
            return []
        try:
            descriptor = system.open_file(self.path, os.O_RDONLY)
        except FileNotFoundError:
            return []
        try:
            return _pieces(descriptor, _tail_of(descriptor), start, end)
        finally:
            os.close(descriptor)

    def lines_past(self, offset: int) -> tuple[bytes, int]:
        """Return the whole lines past an offset, and the offset that follows them."""
        *earlier, (start, last) = self.pieces(offset, self.size()) or [(offset, b"")]
        whole = last[: last.rfind(b"\n") + 1]
        return b"".join([*(data for _, data in earlier), whole]), start + len(whole)

    def append(self, data: bytes) -> None:
        """Add lines in one write, unsynced. The shared lock keeps `trim` from replacing the file."""
        for pauses_left in range(_MOST_PAUSES, -1, -1):
            try:
                descriptor = system.open_file(self.path, os.O_RDWR | os.O_APPEND)
            except FileNotFoundError:
                descriptor = files.create(self.path, os.O_RDWR | os.O_APPEND)
            try:
                is_safe = system.try_lock(descriptor, shared=True) and files.is_at(descriptor, self.path)
                # A trimmer that was frozen must not hold mail up. A line lost to it is as one in a power cut.
                if is_safe or not pauses_left:
                    files.write_all(descriptor, data, self.path)
                    return
            finally:
                os.close(descriptor)
            time.sleep(_PAUSE_SECONDS)

    def may_be_worth_trimming(self) -> bool:
        return files.size(self.path) > _LEAST_DROPPED_BYTES

    def trim(self, end: int, keep: Callable[[list[Piece]], Iterable[Piece]]) -> None:
        """Keep only some lines before offset `end`, if that saves a quarter. Trims must not overlap."""
        descriptor = system.open_file(self.path, os.O_RDONLY)
        try:
            tail = _tail_of(descriptor)
            lines = _lines(_pieces(descriptor, tail, 0, max(tail.offset, end - _KEPT_TAIL_BYTES)))
            head, cut = _head_of(list(keep(lines)), lines, tail.offset)
            place = tail.place + cut - tail.offset
            rest = _read_on(descriptor, place)
            if place - len(head) < max(_LEAST_DROPPED_BYTES, (place + len(rest)) // 4):
                return
            with files.staged(self.path, head + rest) as temporary:
                if system.try_lock(descriptor) and files.is_at(descriptor, self.path):
                    files.append(temporary, _read_on(descriptor, place + len(rest)))
                    system.rename(temporary, self.path)
        finally:
            system.unlock(descriptor)

    def _measure(self) -> tuple[int, int]:
        signature, measured = files.signature(self.path), self._measured
        if signature == measured[0]:
            return measured[1:]
        try:
            descriptor = system.open_file(self.path, os.O_RDONLY)
        except FileNotFoundError:
            return 0, 0
        try:
            tail = _tail_of(descriptor)
            end = tail.offset + os.fstat(descriptor).st_size - tail.place
        finally:
            os.close(descriptor)
        self._measured = signature, tail.offset, end
        return tail.offset, end


def _tail_of(descriptor: int) -> _Tail:
    """A log with a damaged first line counts as one that was rebuilt."""
    header = system.pread(descriptor, _HEADER_BYTES, 0)
    if header[:1] == b"#" and (found := re.fullmatch(rb"#(\d{15}) (\d{15})\n", header)):
        tail = _Tail(int(found[1]), int(found[2]))
        if _HEADER_BYTES <= tail.place <= os.fstat(descriptor).st_size:
            return tail
    return _Tail()


def _pieces(descriptor: int, tail: _Tail, start: int, end: int) -> list[Piece]:
    pieces = []
    if start < tail.offset:
        _, *runs = re.split(rb"(?<=\n)@(\d{1,15})\n", system.pread(descriptor, tail.place, 0))
        for offset, data in zip(map(int, runs[::2]), runs[1::2], strict=True):
            if offset < end and offset + len(data) > start:
                pieces.append((max(start, offset), data[max(0, start - offset) : end - offset]))
        start = tail.offset
    if start < end:
        pieces.append((start, system.pread(descriptor, end - start, tail.place + start - tail.offset)))
    return pieces


def _read_on(descriptor: int, place: int) -> bytes:
    return system.pread(descriptor, max(0, os.fstat(descriptor).st_size - place), place)


def _lines(pieces: list[Piece]) -> list[Piece]:
    return [(start + it.start(), it[0]) for start, data in pieces for it in re.finditer(rb"(?m)^.*\n", data)]


def _head_of(kept: list[Piece], lines: list[Piece], earliest: int) -> tuple[bytes, int]:
    """Return the start of the new file, and the offset of its tail. That follows the last line dropped."""
    gone = max(set(lines).difference(kept), default=(0, b""))
    cut = max(earliest, gone[0] + len(gone[1]))
    parts, expected = [], None
    for offset, line in kept:
        if offset < cut:
            parts.append(line if offset == expected else b"@%d\n%s" % (offset, line))
            expected = offset + len(line)
    runs = b"".join(parts)
    return _HEADER % (cut, _HEADER_BYTES + len(runs)) + runs, cut

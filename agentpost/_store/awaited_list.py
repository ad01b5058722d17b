"""The questions that one process waits on, in a file beside its doorbell, for other processes to read.

The first line is a random mark, which changes when the file is rewritten. Each later line is a token and
its new state. The file counts only while the doorbell's process lives, so it is never synced.
"""

import os
import threading
from collections.abc import Mapping
from contextlib import suppress

from agentpost._store import files, system

AWAITED, IN_HANDLER, ENDED = "awaited", "handler", "ended"

_MARK_BYTES = 17
_SPARE_LINES = 1000


class AwaitedListWriter:
    """Its caller holds a lock. A failure is left for the next call, because a wait works on a full disk."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._states: dict[str, str] = {}
        self._lines = 0
        self._is_whole = True
        self._is_open = True

    def close(self) -> None:
        self._is_open = False
        remove_awaited_list(self._path)

    def change(self, states: Mapping[str, str]) -> None:
        if not self._is_open:
            return
        _apply(self._states, states)
        must_rewrite = not self._is_whole or self._lines > 4 * len(self._states) + _SPARE_LINES
        self._is_whole = False
        with suppress(OSError):
            if must_rewrite:
                files.replace(self._path, _new_mark() + _encode(self._states), durable=False)
                self._lines = len(self._states)
            elif states:
                files.append(self._path, (b"" if self._lines else _new_mark()) + _encode(states))
                self._lines += len(states)
            self._is_whole = True


class AwaitedListReader:
    """Reads only what is new, so that asking costs the same among 100,000 questions as among ten."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._mark, self._offset = b"", _MARK_BYTES
        self._states: dict[str, str] = {}

    def states(self) -> dict[str, str]:
        """The result changes with later calls, so copy it before looping over it."""
        try:
            descriptor = system.open_file(self._path, system.READ_NOW)
        except FileNotFoundError:
            return {}
        try:
            with self._lock:
                if (mark := system.pread(descriptor, _MARK_BYTES, 0)) != self._mark:
                    self._mark, self._offset, self._states = mark, _MARK_BYTES, {}
                news = system.pread(
                    descriptor, max(0, os.fstat(descriptor).st_size - self._offset), self._offset
                )
                whole = news[: news.rfind(b"\n") + 1]
                self._offset += len(whole)
                lines = whole.decode(errors="replace").splitlines()
                _apply(self._states, dict(line.partition(" ")[::2] for line in lines))
                return self._states
        finally:
            os.close(descriptor)


def remove_awaited_list(path: str) -> None:
    with suppress(OSError):
        system.unlink(path)


def _apply(states: dict[str, str], changes: Mapping[str, str]) -> None:
    for token, state in changes.items():
        if state in (AWAITED, IN_HANDLER):
            states[token] = state
        else:
            states.pop(token, None)


def _new_mark() -> bytes:
    return f"{os.urandom(8).hex()}\n".encode()


def _encode(states: Mapping[str, str]) -> bytes:
    return "".join([f"{token} {state}\n" for token, state in states.items()]).encode()

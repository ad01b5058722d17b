"""Read one letter's file, and tell a damaged file from a failing disk."""

import errno
import os
from collections.abc import Callable
from typing import TypeVar

from agentpost._core.errors import InvalidInput, StorageFailed
from agentpost._core.letters import Envelope, Letter, State
from agentpost._store import letter_format, system

Loaded = TypeVar("Loaded", bound=Envelope)

_FIRST_READ = 4096
_NOT_A_READABLE_FILE = {errno.EISDIR, errno.ELOOP, errno.ESPIPE, errno.ENXIO, errno.EACCES}


class DamagedLetter(StorageFailed):
    def __init__(self, path: str, problem: object) -> None:
        path = system.native(path)
        super().__init__(f"{path} is no readable letter: {problem}. Restore it, or move it away.")


def read_envelope(path: str, token: str, state: State) -> Envelope | None:
    return _load(path, token, lambda: letter_format.decode_envelope(*_read(path, whole=False), state, path))


def read_letter(path: str, token: str, state: State, bound_for: str = "") -> Letter | None:
    """`bound_for` is the path to show, for a letter that is about to move."""
    shown = bound_for or path
    return _load(path, token, lambda: letter_format.decode_letter(_read(path, whole=True)[0], state, shown))


def _load(path: str, token: str, decode: Callable[[], Loaded]) -> Loaded | None:
    """Return None if the file is not there, which is how a lost race looks."""
    try:
        found = decode()
    except FileNotFoundError:
        return None
    except InvalidInput as problem:
        raise DamagedLetter(path, problem) from None
    if not found.message_id.startswith(f"<{token}@"):
        folder, name = os.path.split(path)
        if found.token.lower() == token.lower() and name not in system.listdir(folder):
            return None  # The id was typed in another case, which this disk ignores.
        raise DamagedLetter(path, f"it must be named {found.token}.md, after its Message-ID")
    return found


def _read(path: str, *, whole: bool) -> tuple[bytes, int]:
    try:
        descriptor = system.open_file(path, system.READ_NOW)  # A stray FIFO must not hang the reader.
        try:
            data = system.pread(descriptor, _FIRST_READ, 0)
            if len(data) < _FIRST_READ:
                return data, len(data)
            size = os.fstat(descriptor).st_size
            if size > letter_format.MAX_LETTER_BYTES:
                raise InvalidInput("it is larger than any letter")
            if whole or not letter_format.has_whole_headers(data):
                data = system.pread(descriptor, size, 0)
            return data, size
        finally:
            os.close(descriptor)
    except OSError as error:
        error.filename = path
        if error.errno in _NOT_A_READABLE_FILE and os.path.lexists(path):
            raise InvalidInput(error.strerror) from None
        raise

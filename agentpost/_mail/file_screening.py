"""Pass a text file through the secret filter as it streams by."""

import codecs
from collections.abc import Iterator
from itertools import chain

from agentpost._core.letters import Attachment
from agentpost._mail.screening import screen
from agentpost._store import files
from agentpost._store.store import Store

BLOCK_BYTES = 256 * 1024
_OVERLAP = 8 * 1024
"""This many characters are screened twice, so that a secret on the edge of a block is seen whole."""
# UTF-32's marks come first, because one of them begins with one of UTF-16's.
_MARKS = {
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
}


def screened(store: Store, agent: str, name: str, blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Yield the blocks, and raise `SecretDetected` if they are text that holds a credential."""
    first = next(blocks, b"")
    if not (store.settings().secret_filter and (encoding := _encoding_of(first))):
        yield from chain([first], blocks)
        return
    decode = codecs.getincrementaldecoder(encoding)(errors="replace").decode
    field, text, line = f"attachment {name}", "", 1
    for block in chain([first], blocks):
        if len(text) > 4 * _OVERLAP:
            end = _break_before(text, len(text))
            screen(store, agent, {field: text[:end]}, first_line=line)
            start = _break_before(text, end - _OVERLAP)
            text, line = text[start:], line + text.count("\n", 0, start)
        text += decode(block)
        yield block
    screen(store, agent, {field: text + decode(b"", True)}, first_line=line)


class GrowingFile:
    """Screens a file as it is written, for a caller that cannot stop for all of it at once."""

    def __init__(self, store: Store, agent: str, file: Attachment) -> None:
        self._file, self._position = file, 0
        self._blocks = screened(store, agent, file.name, self._read())

    def screen_what_is_there(self) -> None:
        """After this has raised, the object is of no more use."""
        written = files.size(self._file.path)
        while written >= self._file.size or self._position + BLOCK_BYTES <= written:
            if next(self._blocks, None) is None:
                return

    def _read(self) -> Iterator[bytes]:
        while block := files.read_part(self._file.path, self._position, self._position + BLOCK_BYTES):
            self._position += len(block)
            yield block


def _encoding_of(start: bytes) -> str | None:
    """Return None for a binary file: one whose start has a NUL and is not UTF-8."""
    for marks, encoding in _MARKS.items():
        if start.startswith(marks):
            return encoding
    try:
        codecs.getincrementaldecoder("utf-8")().decode(start)
    except UnicodeDecodeError:
        return None if b"\0" in start else "utf-8-sig"
    return "utf-8-sig"


def _break_before(text: str, position: int) -> int:
    """Cut after a line, or else after a word, since half of a harmless value can look like a secret."""
    cuts = (text.rfind(mark, position - _OVERLAP, position) + 1 for mark in "\n ")
    return next(filter(None, cuts), position)

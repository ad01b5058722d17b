"""The order in which a mailbox got its letters, since ids and dates do not give it.

docs/reference/protocol.md lists its records.
It is never synced: what a power cut takes is put back from the letters.
"""

import re
from collections.abc import Callable, Iterator, Set
from typing import NamedTuple

from agentpost._core.letters import Envelope, Kind
from agentpost._store import files

_PAGE = 2048
_RECORD = rb"(?m)^[?<+!~]*([\w-]+).*\n"
"""A line of an arrival log, or of any log whose lines start with a token, and that token."""


class Position(NamedTuple):
    """An offset, with the text before it, which shows whether the arrival log has been rebuilt since."""

    offset: int = 0
    before: str = ""


class Order(NamedTuple):
    tokens: list[str]
    doubtful: set[str]
    """These letters can expire or were found damaged, so a listing must open them."""
    replies: set[str]


class ArrivalLog:
    def __init__(self, path: str) -> None:
        self.path = path

    def exists(self) -> bool:
        return files.exists(self.path)

    def size(self) -> int:
        return files.size(self.path)

    def record(self, *lines: str, if_missing: Callable[[], object] | None = None) -> None:
        files.append(self.path, "".join([f"{line}\n" for line in lines]).encode(), if_missing)

    def position_at(self, offset: int) -> Position:
        return Position(offset, self._read(max(0, offset - 32), offset))

    def records_after(self, position: Position) -> tuple[list[str], Position] | None:
        """Return the newer records and the next position, or None if the log has been rebuilt."""
        start = position.offset - len(position.before)
        text = self._read(start, self.size())
        if not text.startswith(position.before):
            return None
        whole = text[: max(text.rfind("\n") + 1, len(position.before))]
        records = re.findall(r"[+!][\w -]+(?=\n)", whole[len(position.before) :])
        return records, Position(start + len(whole), whole[-32:])

    def rung_again_past(self, offset: int) -> tuple[list[str], int]:
        """Return a letter for each time that one was rung again past an offset, and the next offset."""
        text = self._read(offset, self.size())
        whole = text[: text.rfind("\n") + 1]
        return re.findall(r"!([\w-]+) ", whole, re.ASCII), offset + len(whole)

    def arrivals_after(self, token: str | None) -> list[str]:
        """Return what arrived after a letter. If that one is unknown, return all: repeat, never skip."""
        return list(dict.fromkeys(_arrivals(self._text_after(token))))

    def arrivals_past(self, offset: int) -> list[str]:
        return _arrivals(self._read(offset, self.size()))

    def questions_after(self, token: str | None) -> tuple[list[str], str | None]:
        """Return the questions among `arrivals_after`, and the last arrival of any kind."""
        text = self._text_after(token)
        last = _arrivals(text[-_PAGE:])
        return re.findall(r"\?<?\+([\w-]+)\n", text), last[-1] if last else token

    def order(self, tokens: Set[str], end: int) -> Order:
        """Sort those of `tokens` that arrived before offset `end`."""
        ordered: dict[str, None] = {}
        text = ""
        for text in self._tails(end, _PAGE + 40 * len(tokens)):
            ordered = dict.fromkeys(filter(tokens.__contains__, _arrivals(text)))
            if len(ordered) == len(tokens):
                break
        return Order(list(ordered), _marked("~", text), _marked("<+", text))

    def latest(self, count: int, end: int) -> list[str]:
        """Return the last few arrivals before offset `end`, oldest first."""
        found: list[str] = []
        for text in self._tails(end, 128 * count):
            if len(found := _arrivals(text)) >= count:
                break
        return found[-count:]

    def page(self, offset: int) -> Iterator[tuple[str, int]]:
        """Yield the next few arrivals, each with the offset that follows it."""
        for record in self._read(offset, offset + _PAGE).split("\n")[:-1]:
            offset += len(record) + 1
            for token in _arrivals(f"{record}\n"):
                yield token, offset

    def offset_after(self, token: str) -> int | None:
        end = self.size()
        record = f"+{token}\n"
        for text in self._tails(end, _PAGE):
            if (found := text.rfind(record)) >= 0:
                return end - len(text) + found + len(record)
        return None

    def _text_after(self, token: str | None) -> str:
        text, record = "", f"+{token}\n"
        for text in self._tails(self.size(), _PAGE):
            if (found := text.rfind(record)) >= 0:
                return text[found + len(record) :]
        return text

    def _tails(self, end: int, length: int) -> Iterator[str]:
        """Yield ever longer tails, so that looking for something recent costs little."""
        while length < end:
            yield self._read(end - length, end).partition("\n")[2]  # Half a record may lack its mark.
            length *= 8
        yield self._read(0, end)

    def _read(self, start: int, end: int) -> str:
        return files.read_part(self.path, start, end).decode("ascii", "replace")


def arrival_records(envelope: Envelope) -> tuple[str, ...]:
    token = envelope.token
    marks = ("?" if envelope.kind is Kind.QUESTION else "") + ("<" if envelope.in_reply_to else "")
    return (f"{marks}+{token}", f"~{token}") if envelope.expires else (f"{marks}+{token}",)


def records_of(tokens: Set[bytes], log: bytes) -> bytes:
    """Return a log with only the records of these letters."""
    return b"".join(record[0] for record in re.finditer(_RECORD, log) if record[1] in tokens)


def _marked(mark: str, text: str) -> set[str]:
    return set(re.findall(rf"{re.escape(mark)}([\w-]+)\n", text)) if mark[0] in text else set()


def _arrivals(text: str) -> list[str]:
    return re.findall(r"\+([\w-]+)\n", text, re.ASCII)

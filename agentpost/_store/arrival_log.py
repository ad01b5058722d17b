"""The order in which a mailbox got its letters, since ids and dates do not give it.

docs/reference/protocol.md lists its records.
It is never synced: what a power cut takes is put back from the letters.
"""

import re
from collections.abc import Iterable, Iterator, Set
from itertools import groupby
from typing import NamedTuple

from agentpost._core.letters import Envelope, Kind
from agentpost._store import files
from agentpost._store.log_file import LogFile, Piece
from agentpost._store.system.clock import unix_seconds, uptime

_PAGE = 2048
_RECORD = rb"(?m)^[?<+!~=]*([\w-]+).*\n"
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


class ArrivalLog(LogFile):
    def record(self, *lines: str) -> None:
        self.append("".join([f"{line}\n" for line in lines]).encode())

    def record_arrivals(self, letters: Iterable[Envelope]) -> None:
        self.record(*[line for each in letters for line in arrival_records(each)])

    def may_lack_records(self) -> bool:
        """Say whether it is lost, or was last written before the machine started, as after a power cut."""
        signature = files.signature(self.path)
        return signature is None or signature[0] / 1e9 < unix_seconds() - uptime()

    def position_at(self, offset: int) -> Position:
        return Position(offset, self._read(max(0, offset - 32), offset))

    def records_after(self, position: Position) -> tuple[list[str], Position] | None:
        """Return the newer records and the next position, or None if the log has been rebuilt."""
        start, end = position.offset - len(position.before), self.size()
        text = self._read(start, end)
        if len(text) == end - start and text.startswith(position.before):
            whole = text[: max(text.rfind("\n") + 1, len(position.before))]
            return _news(whole[len(position.before) :]), Position(start + len(whole), whole[-32:])
        if start >= self.trimmed_up_to():
            return None
        lines, end = self.lines_past(position.offset)
        return _news(lines.decode("ascii", "replace")), self.position_at(end)

    def rung_again_past(self, offset: int) -> tuple[list[str], int]:
        """Return a letter for each time that one was rung again past an offset, and the next offset."""
        lines, end = self.lines_past(offset)
        return re.findall(r"!([\w-]+) ", lines.decode("ascii", "replace"), re.ASCII), end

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

    def newest_first(self) -> Iterator[str]:
        """Yield the arrivals backwards, reading only as far back as the caller goes."""
        seen: set[str] = set()
        for text in self._tails(self.size(), 4 * _PAGE):
            earlier = [token for token in dict.fromkeys(reversed(_arrivals(text))) if token not in seen]
            seen.update(earlier)
            yield from earlier

    def page(self, offset: int) -> Iterator[tuple[str, int]]:
        """Yield the next few arrivals, each with the offset that follows it."""
        for start, data in self.pieces(offset, offset + _PAGE):
            for found in re.finditer(rb"\+([\w-]+)\n", data):
                yield found[1].decode(), start + found.end()

    def offset_after(self, token: str) -> int | None:
        end, length, record = self.size(), _PAGE, f"+{token}\n".encode()
        while True:
            for start, data in reversed(self.pieces(max(0, end - length), end)):
                if (found := data.rfind(record)) >= 0:
                    return start + found + len(record)
            if length >= end:
                return None
            length *= 8

    def _text_after(self, token: str | None) -> str:
        text, record = "", f"+{token}\n"
        for text in self._tails(self.size(), _PAGE):
            if (found := text.rfind(record)) >= 0:
                return text[found + len(record) :]
        # A deleted letter's place is in a gap that can have held it, or before a newer letter if the log
        # has been rebuilt since. The first such place skips nothing.
        records = re.finditer(r"[?<]*[+=]([\w-]+)\n", text) if token and "=" in text else ()
        return next((text[record.start() :] for record in records if record[1] >= (token or "")), text)

    def _tails(self, end: int, length: int) -> Iterator[str]:
        """Yield ever longer tails, so that looking for something recent costs little."""
        while length < end:
            yield self._read(end - length, end).partition("\n")[2]  # Half a record may lack its mark.
            length *= 8
        yield self._read(0, end)

    def _read(self, start: int, end: int) -> str:
        return self.read(start, end).decode("ascii", "replace")


def arrival_records(envelope: Envelope) -> tuple[str, ...]:
    token = envelope.token
    marks = ("?" if envelope.kind is Kind.QUESTION else "") + ("<" if envelope.in_reply_to else "")
    return (f"{marks}+{token}", f"~{token}") if envelope.expires else (f"{marks}+{token}",)


def records_of(tokens: Set[bytes], log: bytes) -> bytes:
    """Return a log with only the records of these letters."""
    return b"".join(record[0] for record in re.finditer(_RECORD, log) if record[1] in tokens)


def lines_of(tokens: Set[bytes], lines: list[Piece]) -> list[Piece]:
    return [line for line in lines if _token_in(line) in tokens]


def arrivals_of(tokens: Set[bytes], lines: list[Piece]) -> Iterator[Piece]:
    """Like `lines_of`, but each gap keeps its greatest token, by which a cursor into it finds its place."""
    for is_held, run in groupby(lines, lambda line: _token_in(line) in tokens):
        if is_held:
            yield from run
        elif gone := [(_token_in(line), line[0]) for line in run if re.search(rb"[+=][\w-]+\n", line[1])]:
            token, offset = max(gone)
            yield offset, b"=%s\n" % token


def _token_in(line: Piece) -> bytes:
    """An arrival may follow, on the same line, what a power cut has left of another record."""
    found = re.search(rb"\+([\w-]+)\n", line[1]) or re.match(_RECORD, line[1])
    return found[1] if found else b""


def _news(text: str) -> list[str]:
    return re.findall(r"[+!][\w -]+(?=\n)", text)


def _marked(mark: str, text: str) -> set[str]:
    return set(re.findall(rf"{re.escape(mark)}([\w-]+)\n", text)) if mark[0] in text else set()


def _arrivals(text: str) -> list[str]:
    return re.findall(r"\+([\w-]+)\n", text, re.ASCII)

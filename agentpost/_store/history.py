"""When each of a mailbox's letters was announced, claimed and so on. A letter's folder decides its state."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from enum import StrEnum

from agentpost._core.times import timestamp
from agentpost._store.log_file import LogFile


class Event(StrEnum):
    ANNOUNCED = "announced"
    CLAIMED = "claimed"
    RELEASED = "released"
    RETRACTED = "retracted"
    ABANDONED = "abandoned"
    """The process that was serving it died."""


class History(LogFile):
    def record(self, event: Event, *tokens: str, at: datetime | None = None, key: str = "") -> None:
        now = int(at.timestamp() * 1e6) if at else int(timestamp() * 1e6)
        ending = f" {event} {now} {key}\n" if key else f" {event} {now}\n"
        with suppress(OSError):  # Mail can still be claimed on a full disk.
            self.append(ending.join([*tokens, ""]).encode())

    def of(self, token: str) -> list[tuple[Event, datetime]]:
        """Return one letter's events, oldest first."""
        # Cutting at the token spares parsing the records of all other letters.
        prefix = f"{token} ".encode()
        tails = self.read(0, self.size()).split(prefix)[1:]
        lines = [prefix + tail[: tail.find(b"\n") + 1] for tail in tails]
        return [(event, moment) for _, event, moment in _records(b"".join(lines))]

    def key_of_claim(self, token: str, offset: int) -> str | None:
        """Return the key, which may be empty, of a letter's standing claim past an offset. Else None."""
        lines, _ = self.lines_past(offset)
        step = rf"(?m)^{re.escape(token)} ({Event.CLAIMED}|{Event.RELEASED}) \d+(?: (\w+))?$"
        steps = re.findall(step, lines.decode(errors="replace"))
        return next((key for event, key in steps[-1:] if event == Event.CLAIMED), None)

    def tokens_with(self, event: Event, offset: int) -> tuple[list[str], int]:
        """Return a letter for each time that this event happened past an offset, and the next offset."""
        lines, end = self.lines_past(offset)
        *heads, _ = lines.split(f" {event} ".encode())
        return [head[head.rfind(b"\n") + 1 :].decode(errors="replace") for head in heads], end

    def lately_only_announced(self, count: int) -> set[str]:
        """Return the letters whose last event is an announcement, from enough records for `count` of them."""
        lines, _ = self.lines_past(max(0, self.size() - 128 * count - 4096))
        last = dict(re.findall(r"(?m)^(\S+) (\w+) ", lines.decode(errors="replace")))
        return {token for token, event in last.items() if event == Event.ANNOUNCED}

    def since(self, offset: int) -> tuple[list[tuple[str, Event, datetime]], int]:
        """Return the records past an offset, and the offset that follows them."""
        lines, end = self.lines_past(offset)
        return list(_records(lines)), end


def _records(data: bytes) -> Iterator[tuple[str, Event, datetime]]:
    for line in data.splitlines():
        with suppress(ValueError, OverflowError):  # A power cut may have torn the record.
            token, event, microseconds, *_ = line.decode().split()
            yield token, Event(event), datetime.fromtimestamp(int(microseconds) / 1e6, UTC)

"""The unread letters of a mailbox. A long listing is kept in `adapter/unread`, which is safe to lose.

That file is used only while neither the folder nor the arrival log has changed, so it is as exact as a
listing. Its first line is `STAMP UNTIL COUNT`, and each later one is a token, in order of arrival.
"""

from collections.abc import Iterable
from contextlib import suppress

from agentpost._core.times import timestamp
from agentpost._store import arrivals, files
from agentpost._store.mail_folder import UNREAD, MailFolder

_FEWEST_KEPT = 300
_FIRST_READ = 4096


class UnreadMail:
    """`listed` spares a caller that has just listed the folder a second listing."""

    def __init__(self, box: MailFolder, listed: Iterable[str] | None = None) -> None:
        self._box, self._path = box, f"{box.adapter_folder}/unread"
        self._tokens: list[str] | None = None
        self._header, self._first_lines = b"", b""
        self.stamp = ""
        """Names the state of the folder. It is empty if the listing is short, or could change unseen."""
        self.count = 0
        self.end = box.received_log.size()
        """The arrival log's size before the folder was listed."""
        if listed is not None:
            self._tokens = list(listed)
            self.count = len(self._tokens)
        elif not self._recall():
            self._survey()

    def tokens(self) -> list[str]:
        if self._tokens is None:
            lines = self._all_lines()
            self._tokens = self._survey() if lines is None else lines.decode().split()
        return self._tokens

    def page(self, after: str | None, limit: int) -> tuple[list[str], int] | None:
        """Return the first letters that follow one, and how many follow it. None if it is not unread."""
        if self._tokens is None and after is None and self._first_lines.count(b"\n") >= limit:
            return _first(self._first_lines, limit), self.count
        if self._tokens is None and after and (lines := self._all_lines()):
            _, found, rest = lines.partition(f"{after}\n".encode())
            return (_first(rest, limit), rest.count(b"\n")) if found else None
        tokens = self.tokens()
        with suppress(ValueError):
            start = tokens.index(after) + 1 if after else 0
            return tokens[start : start + limit], len(tokens) - start
        return None

    def _current_stamp(self) -> str:
        """The signature also shows a copy that puts the folder's time back, as `cp -a` does."""
        signature = files.signature(f"{self._box.folder}/{UNREAD}") or ()
        return "-".join(map(str, (*signature, self.end)))

    def _recall(self) -> bool:
        if not files.exists(self._path):
            return False
        header, _, self._first_lines = files.read_part(self._path, 0, _FIRST_READ).partition(b"\n")
        with suppress(ValueError):
            stamp, until, count = header.decode().split()
            if stamp == self._current_stamp() and timestamp() < float(until) and int(count):
                self._header, self.stamp, self.count = header, stamp, int(count)
                return True
        return False

    def _all_lines(self) -> bytes | None:
        """Return None if the file has been replaced since, or was torn by a power cut."""
        header, _, lines = files.read(self._path).partition(b"\n")
        return lines if header == self._header and lines.count(b"\n") == self.count else None

    def _survey(self) -> list[str]:
        box = self._box
        stamp, is_at_rest = self._current_stamp(), box.revision(UNREAD) is not None
        found = arrivals.survey(box, (UNREAD,))
        self._tokens, self.count, self.end, self.stamp = found.tokens, len(found.tokens), found.end, ""
        with suppress(OSError):  # A mailbox that is read-only can still be listed.
            if self.count < _FEWEST_KEPT:
                if self._first_lines:
                    files.remove(self._path)
            elif is_at_rest and timestamp() < found.holds_until:
                box.sync(UNREAD)  # After a power cut the folder could have its new time and its old files.
                lines = [f"{stamp} {found.holds_until} {self.count}", *found.tokens, ""]
                files.replace(self._path, "\n".join(lines).encode(), durable=False)
                self.stamp = stamp
        return found.tokens


def _first(lines: bytes, limit: int) -> list[str]:
    return [line.decode(errors="replace") for line in lines.split(b"\n", limit)[:-1]]

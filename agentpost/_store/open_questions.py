"""The questions of a mailbox that still need watching, so that a brief reads only those and the new ones."""

import re
from contextlib import suppress

from agentpost._store import arrivals, files
from agentpost._store.mail_folder import SENT, MailFolder
from agentpost._store.unread_mail import UnreadMail


class OpenQuestions:
    """Its file says how far it has read the reopened questions and the arrivals, then lists the tokens.

    Without the file, all questions are looked at.
    """

    def __init__(self, box: MailFolder, shelves: tuple[str, ...]) -> None:
        self._arrival_log = box.log_of(shelves[0])
        if not self._arrival_log.exists():
            arrivals.survey(box, shelves)
        self._reopened_log = box.reopened_log
        self._path = f"{box.adapter_folder}/{'awaited' if SENT in shelves else 'unanswered'}"
        self._saved = files.read(self._path).decode(errors="replace")
        found = re.fullmatch(r"@([0-9]{1,15}) (\S+)(.*)", self._saved)
        self._offset = int(found[1]) if found else 0
        self._last = found[2] if found else None
        self._tokens = found[3].split() if found else []

    def candidates(self) -> list[str]:
        """Return the questions that may be open, oldest first."""
        if self._reopened_log.size() < self._offset:  # The log was lost, and with it what it said.
            self._offset, self._last = 0, None
        whole, self._offset = self._reopened_log.lines_past(self._offset)
        reopened = whole.decode(errors="replace").split() if self._last else []
        arrived, self._last = self._arrival_log.questions_after(self._last)
        earlier = sorted({*self._tokens, *reopened}) if reopened else self._tokens
        return list(dict.fromkeys([*earlier, *arrived]))

    def keep(self, tokens: list[str]) -> None:
        if self._last and (text := " ".join([f"@{self._offset}", self._last, *tokens])) != self._saved:
            with suppress(OSError):
                files.replace(self._path, text.encode(), durable=False)


class ClaimedQuestions:
    """The open questions that are not unread. `adapter/owed` keeps them while a long backlog is unchanged."""

    def __init__(self, box: MailFolder, shelves: tuple[str, ...], unread: UnreadMail) -> None:
        self._box, self._shelves, self._unread = box, shelves, unread
        self._path = f"{box.adapter_folder}/owed"
        self._stamp = unread.stamp and f"{unread.stamp}-{box.reopened_log.size()}"
        self._all: tuple[OpenQuestions, list[str]] | None = None
        self._claimed: list[str] = []

    def candidates(self) -> list[str]:
        saved = files.read(self._path).decode(errors="replace").split() if self._stamp else []
        if saved[:1] == saved[-1:] == [self._stamp]:  # The stamp at the end shows that the file is whole.
            return saved[1:-1]
        watchlist, unread = OpenQuestions(self._box, self._shelves), set(self._unread.tokens())
        self._all = watchlist, watchlist.candidates()
        self._claimed = [token for token in self._all[1] if token not in unread]
        return self._claimed

    def keep(self, tokens: list[str]) -> None:
        if self._all:
            (watchlist, candidates), closed = self._all, set(self._claimed).difference(tokens)
            watchlist.keep([token for token in candidates if token not in closed])
            if self._stamp:
                with suppress(OSError):
                    text = " ".join([self._stamp, *tokens, self._stamp])
                    files.replace(self._path, text.encode(), durable=False)

"""The questions of a mailbox that still need watching, so that a brief reads only those and the new ones."""

import re
from contextlib import suppress

from agentpost._store import arrivals, files
from agentpost._store.mail_folder import SENT, MailFolder


class OpenQuestions:
    """Its file says how far it has read the reopened questions and the arrivals, then lists the tokens.

    Without the file, all questions are looked at.
    """

    def __init__(self, box: MailFolder, shelves: tuple[str, ...]) -> None:
        self._arrival_log = box.log_of(shelves[0])
        if not self._arrival_log.exists():
            arrivals.survey(box, shelves)
        self._reopened_path = box.reopened_path
        self._path = f"{box.adapter_folder}/{'awaited' if SENT in shelves else 'unanswered'}"
        self._saved = files.read(self._path).decode(errors="replace")
        found = re.fullmatch(r"@([0-9]{1,15}) (\S+)(.*)", self._saved)
        self._offset = int(found[1]) if found else 0
        self._last = found[2] if found else None
        self._tokens = found[3].split() if found else []

    def candidates(self) -> list[str]:
        """Return the questions that may be open, oldest first."""
        end = files.size(self._reopened_path)
        if end < self._offset:  # The log was lost, and with it what it said.
            self._offset, self._last = 0, None
        news = files.read_part(self._reopened_path, self._offset, end)
        whole = news[: news.rfind(b"\n") + 1]
        self._offset += len(whole)
        reopened = whole.decode(errors="replace").split() if self._last else []
        arrived, self._last = self._arrival_log.questions_after(self._last)
        earlier = sorted({*self._tokens, *reopened}) if reopened else self._tokens
        return list(dict.fromkeys([*earlier, *arrived]))

    def keep(self, tokens: list[str]) -> None:
        if self._last and (text := " ".join([f"@{self._offset}", self._last, *tokens])) != self._saved:
            with suppress(OSError):
                files.replace(self._path, text.encode(), durable=False)

"""Find the response that counts for each recipient of a letter. It is the one reader of "answered"."""

from collections import defaultdict
from collections.abc import Container
from contextlib import suppress

import attrs

from agentpost._core.ids import token_of
from agentpost._core.letters import Envelope, Letter
from agentpost._core.names import is_remote
from agentpost._core.times import now
from agentpost._mail import answer_rules
from agentpost._store.letter_files import DamagedLetter
from agentpost._store.mail_folder import RECEIVED, SENT, STATE_IN, MailFolder
from agentpost._store.store import Store


class Responses:
    """Opens each reply once, but checks on every call whether it still stands."""

    def __init__(self, store: Store, original: Envelope) -> None:
        self._store, self._original = store, original
        self._box = store.box(original.sender)
        self._letters: dict[str, Letter] = {}
        self._notes: dict[str, str] = {}

    def sent_by(self, names: Container[str]) -> dict[str, list[Letter]]:
        """Return all the responses of those agents that have any, oldest first, standing or not."""
        found = defaultdict(list)
        replies, notes = self._store.threads.replies_and_notes(self._original)
        self._notes = {entry.sender: entry.token for entry in notes if entry.sender in names}
        for entry in replies:
            reply = self._open(entry.token, entry.sender) if entry.sender in names else None
            if reply and answer_rules.is_response_to(reply, self._original):
                found[reply.sender].append(reply)
        return {name: answer_rules.in_order(letters) for name, letters in found.items()}

    def standing(self, names: Container[str]) -> dict[str, Letter]:
        """Return the latest response that stands, for each of those agents that has one."""
        latest = (
            next(filter(None, map(self._if_standing, reversed(letters))), None)
            for letters in self.sent_by(names).values()
        )
        return {letter.sender: letter for letter in latest if letter}

    def latest_progress(self) -> dict[str, Letter]:
        """Return each agent's latest progress note, as of the last look for responses."""
        return {name: note for name, token in self._notes.items() if (note := self._open(token, name))}

    def _open(self, token: str, sender: str) -> Letter | None:
        if token not in self._letters:
            with suppress(DamagedLetter):
                if letter := self._box.letter(token, RECEIVED) or self._senders_copy(token, sender):
                    self._letters[token] = letter
        return self._letters.get(token)

    def _senders_copy(self, token: str, sender: str) -> Letter | None:
        """An answer stays an answer when the asker's mail is deleted."""
        if self._box.has(SENT, self._original.token):
            return None
        return self._store.box(sender).letter(token, (SENT,))

    def _if_standing(self, letter: Letter) -> Letter | None:
        """Return the letter as it lies now, or None if it no longer stands."""
        if (shelf := self._box.shelf_with(letter.token)) and STATE_IN[shelf] is not letter.state:
            letter = attrs.evolve(letter, state=STATE_IN[shelf], path=self._box.path(shelf, letter.token))
            self._letters[letter.token] = letter
        is_withdrawn = self._box.is_withdrawn(letter.token) or self._is_replaced_in_spool(letter)
        return letter if answer_rules.stands(letter, is_withdrawn, now()) else None

    def _is_replaced_in_spool(self, letter: Letter) -> bool:
        """A replacement leaves a spool's copy alone, because the far office retracts its own."""
        if not is_remote(self._original.sender):
            return False
        entries = self._store.threads.entries(letter)
        later = (entry.token for entry in entries if entry.sender == letter.sender and not entry.parent)
        return any(_replaced_by(self._box, token) == letter.token for token in later)


def _replaced_by(box: MailFolder, token: str) -> str | None:
    with suppress(DamagedLetter):
        if (letter := box.envelope(token, RECEIVED)) and letter.replaces:
            return token_of(letter.replaces)
    return None

"""Find the unread letters that were taken for a loop, and have woken nobody since."""

from agentpost._core.letters import Envelope, Notify
from agentpost._core.settings import Settings
from agentpost._mail.hop_rules import why_held
from agentpost._store import arrivals
from agentpost._store.history import Event
from agentpost._store.mail_folder import UNREAD, MailFolder
from agentpost._store.pauses import resumed_letters


class HeldWakes:
    """Keep one for a mailbox that is looked at again and again, so that each letter is opened once."""

    def __init__(self, box: MailFolder) -> None:
        self._box = box
        self._revision: int | None = None
        self._unread: dict[str, Envelope | None] = {}
        """By token. A letter without hops can never be held, so its envelope is not kept."""

    def find(self, settings: Settings) -> list[Envelope]:
        revision = self._box.revision(UNREAD)
        if revision is None or revision != self._revision:
            known, tokens = self._unread, arrivals.survey(self._box, (UNREAD,)).tokens
            self._unread = {token: known[token] if token in known else self._open(token) for token in tokens}
            self._revision = revision
        held = [each for each in self._unread.values() if each and why_held(each, settings)]
        if not held:
            return []
        announced, _ = self._box.history.tokens_with(Event.ANNOUNCED, 0)
        woken = {*resumed_letters(self._box), *announced}
        return [each for each in held if each.token not in woken and self._open(each.token)]

    def _open(self, token: str) -> Envelope | None:
        letter = arrivals.envelope_if_sound(self._box, token, (UNREAD,))
        return letter if letter and letter.hops and letter.notify is not Notify.SILENT else None

"""Claims that are safe to repeat. A key names its letter before the claim, as it does before a send."""

from contextlib import ExitStack
from typing import Self

from agentpost._core.checks import check_key
from agentpost._core.letters import Letter
from agentpost._mail.lookup import try_claim
from agentpost._store.mail_folder import READ, UNREAD, MailFolder
from agentpost._store.store import Store


class Claimer:
    """One call's claim. Without a key, it only claims."""

    def __init__(self, store: Store, box: MailFolder, key: str | None) -> None:
        self._box, self._held, self._has_claimed = box, ExitStack(), False
        self._key = None
        if key is not None:
            from agentpost._store.send_keys import hold_key

            name = f"agentpost:claim:{check_key(key, 'claim')}"
            self._key = self._held.enter_context(hold_key(store, box.name, name))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *details: object) -> None:
        with self._held:
            if self._key and not (self._has_claimed or kind):  # A poll of an empty mailbox leaves no file.
                self._key.discard()

    def earlier_letter(self) -> Letter | None:
        token = self._key and self._key.reserved_token()
        letter = self._box.letter(token, (READ,)) if token else None
        self._has_claimed = letter is not None
        return letter

    def try_claim(self, token: str) -> Letter | None:
        if self._key:
            if not self._box.has(UNREAD, token):
                return None
            self._key.reserve(token)
        letter = try_claim(self._box, token)
        self._has_claimed = letter is not None
        return letter

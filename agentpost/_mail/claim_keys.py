"""Claims that are safe to repeat. A key names its letter before the claim, as it does before a send."""

from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Self

from agentpost._core.checks import check_key
from agentpost._core.letters import Letter
from agentpost._mail.lookup import try_claim
from agentpost._store import files
from agentpost._store.history import Event
from agentpost._store.mail_folder import READ, UNREAD, MailFolder
from agentpost._store.store import Store

if TYPE_CHECKING:
    from agentpost._store.send_keys import Key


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
        if not (self._key and (token := self._key.reserved_token())):
            return None
        letter = self._box.letter(token, (READ,))
        self._has_claimed = letter is not None and self._is_own(token, self._key)
        return letter if self._has_claimed else None

    def _is_own(self, token: str, key: "Key") -> bool:
        """Several keys can name one letter after a crash. If no claim was recorded, the first repeat wins."""
        history = self._box.history
        with ExitStack() as held:
            with suppress(OSError):  # A full disk must not keep a claimed letter from its reader.
                held.enter_context(files.locked(f"{self._box.adapter_folder}/repeating"))
            claimed_with = history.key_of_claim(token, key.history_offset())
            if claimed_with is None and self._box.has(READ, token):
                history.record(Event.CLAIMED, token, key=key.short_hash)
        return claimed_with in (None, key.short_hash)

    def try_claim(self, token: str) -> Letter | None:
        if self._key:
            offset = self._box.history.size()  # It is taken first, so that any rival's claim follows it.
            if not self._box.has(UNREAD, token):
                return None
            self._key.reserve(token, offset)
        letter = try_claim(self._box, token, key=self._key.short_hash if self._key else "")
        self._has_claimed = letter is not None
        return letter

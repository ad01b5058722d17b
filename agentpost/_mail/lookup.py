"""Find one of an agent's letters, or claim it."""

from agentpost._core.errors import NotFound
from agentpost._core.ids import token_of
from agentpost._core.letters import Envelope, Letter
from agentpost._core.times import now
from agentpost._store.delays import due_at
from agentpost._store.mail_folder import READ, MailFolder
from agentpost._store.store import Store


def known_envelope(store: Store, name: str, message_id: str) -> Envelope:
    """Return a letter that an agent received or sent, even one whose delivery a crash cut short."""
    token, box = token_of(message_id), store.box(name)
    envelope = box.envelope(token)
    if envelope is None:
        store.outbox.recover()
        envelope = box.envelope(token) or store.sent(name, token)
    if envelope is None:
        raise not_found(name, token)
    return envelope


def try_claim(
    box: MailFolder, token: str, shelf: str = READ, *, synced: bool = True, key: str = ""
) -> Letter | None:
    """Return None if the letter is not there to be claimed."""
    letter = box.letter_to_claim(token, shelf)
    if letter and has_lapsed(letter):
        box.expire(token)
        return None
    is_won = letter and (box.claim(token, shelf, key) if synced else box.claim_unsynced(token, shelf))
    return letter if is_won else None


def has_lapsed(envelope: Envelope) -> bool:
    # Most letters have no lifetime, and need not ask the clock.
    return envelope.expires is not None and envelope.has_expired(now())


def not_due(box: MailFolder, token: str) -> NotFound:
    due = due_at(box, token).isoformat(timespec="seconds")
    return NotFound(f"{token} is delayed until {due}. It becomes unread then, and can be read meanwhile.")


def not_found(name: str, token: str, *, sent: bool = False) -> NotFound:
    if sent:
        return NotFound(f"{name} sent {token} and did not receive it. Only a recipient can claim it.")
    return NotFound(f"{name} has no letter {token}. Check the id and the agent; see `agentpost list {name}`.")

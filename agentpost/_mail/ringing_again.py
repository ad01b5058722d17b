"""Ring again for a letter that is still unread."""

import attrs

from agentpost._core.errors import AlreadyClaimed, InvalidInput, NotFound
from agentpost._core.letters import Envelope, Notify
from agentpost._core.names import is_remote, split_address
from agentpost._core.times import now
from agentpost._directory.office import Office
from agentpost._mail import attention, hop_rules
from agentpost._mail.receipts import Receipt
from agentpost._mail.remote_copies import reported_shelf
from agentpost._mail.sending import Sender, capped_by_policy
from agentpost._store.mail_folder import DELAYED, UNREAD


def ring_again(
    office: Office, sender: Sender, sent: Envelope, names: tuple[str, ...], mode: Notify
) -> Receipt:
    letter = hop_rules.on_purpose(attrs.evolve(sent, notify=mode))
    if strangers := [name for name in names if name not in letter.recipients]:
        raise NotFound(f"{letter.token} did not go to {', '.join(strangers)}. Send them a letter instead.")
    unread = [name for name in names if _is_unread(office, name, letter.token)]
    if not unread and any(office.store.box(name).has(DELAYED, letter.token) for name in names):
        raise InvalidInput(f"{letter.token} is delayed. To have it read now, send a letter that replaces it.")
    if not unread or letter.has_expired(now()):
        raise AlreadyClaimed(f"{letter.token} is no longer unread. See `agentpost trace {letter.token}`.")
    if letter.notify is Notify.IMMEDIATE:
        letter = attrs.evolve(letter, capped=capped_by_policy(office, sender.name, unread))
    receipt = sender.receipt(letter, unread)
    for name in unread:
        applied = attention.applied(letter, name, office.store.settings())
        # A spool serves a whole office, so the relay must be told whom to ring there.
        whom = f" {split_address(name)[0]}" if is_remote(name) else ""
        office.store.box(name).ring_again(letter.token, f"{applied}{whom}")
    return receipt


def _is_unread(office: Office, name: str, token: str) -> bool:
    if is_remote(name):
        return reported_shelf(office, name, token) == UNREAD
    return office.store.box(name).has(UNREAD, token)

"""A held letter that the operator has let go counts as a fresh start, or its reply would be held again."""

import attrs

from agentpost._core.letters import Envelope
from agentpost._store.mail_folder import MailFolder
from agentpost._store.pauses import resumed_letters


def as_resumed(box: MailFolder, letter: Envelope) -> Envelope:
    """Return a letter as it counts in the mailbox that received it."""
    if letter.hops and letter.token in resumed_letters(box):
        return attrs.evolve(letter, hops=0, chatter=0)
    return letter

"""Who claims a question's answers: its wait, or the handler of an agent that serves.

The question itself says whether `ask` sent it, so the outcome never depends on who looks first.
"""

from contextlib import suppress

from agentpost._core.ids import token_of
from agentpost._core.letters import Envelope
from agentpost._store.letter_files import DamagedLetter
from agentpost._store.mail_folder import MailFolder
from agentpost._store.server_mark import ServerMark
from agentpost._store.store import Store


def answers_go_to_handler(box: MailFolder, question: Envelope) -> bool:
    """Say whether a wait for this question must leave its answers unclaimed."""
    return not question.awaited and ServerMark(box.adapter_folder, of_responses=True).is_held_by_anybody()


def is_kept_from_handler(store: Store, name: str, response: Envelope) -> bool:
    """That is an answer to `ask`, or an automatic reply to an automatic letter, which would start a loop."""
    with suppress(DamagedLetter):
        if response.in_reply_to and (original := store.sent(name, token_of(response.in_reply_to))):
            return original.awaited or bool(original.auto_submitted and response.auto_submitted)
    return False

"""A human takes a while to type, and the letter that is being answered can be withdrawn meanwhile."""

from agentpost._core.errors import NotFound
from agentpost._core.letters import Envelope, State
from agentpost._store.mail_folder import MailFolder


def refuse_if_withdrawn(box: MailFolder, original: Envelope) -> None:
    """Refuse a reply to a letter that its sender has retracted or replaced, whether or not it was read."""
    if original.state is State.RETRACTED or box.is_withdrawn(original.token):
        raise NotFound(
            f"{original.sender} has withdrawn or replaced {original.token}, so your reply was not sent. "
            "Read the rest of its thread, and reply there."
        )

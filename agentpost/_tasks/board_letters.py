"""A letter that the board owes to somebody."""

from typing import NamedTuple

from agentpost._core.letters import Notify, Verified


class BoardLetter(NamedTuple):
    sender: str
    recipient: str
    subject: str
    body: str
    task: str | None = None
    notify: Notify = Notify.IDLE
    verified: Verified = Verified.NONE
    key: str = ""
    """The idempotency key, which is fixed before the transaction commits."""
    resets_hops: bool = False
    """Whether it starts the hop count again: its task is finished, or no agent's turn has caused it."""

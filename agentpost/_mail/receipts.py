"""What a sender is told."""

from enum import StrEnum

import attrs

from agentpost._core.ids import token_of
from agentpost._core.letters import Notify
from agentpost._core.presence import Activity
from agentpost._core.value import Value


class DeliveryState(StrEnum):
    """The letter is stored either way. `live` adds that somebody is there to notice it."""

    LIVE = "live"
    QUEUED = "queued"


@attrs.frozen(eq=False, repr=False, slots=False)
class Delivery(Value):
    """One recipient of a letter, and when it will notice."""

    recipient: str
    state: DeliveryState
    presence: Activity
    notify: Notify
    """The attention that applied, after the recipient's policy and the hop limit."""
    reason: str


@attrs.frozen(eq=False, repr=False, slots=False)
class Receipt(Value):
    """Proof that a letter is on disk, and how each recipient will learn of it."""

    message_id: str
    sender: str
    deliveries: tuple[Delivery, ...]
    crossed: tuple[str, ...] = ()
    """For a reply: the ids of newer letters in its thread that the sender has not claimed yet."""
    outdated: bool = False
    """For a reply: whether its original was retracted, or expired, without ever being claimed."""

    @property
    def token(self) -> str:
        """The id in its short form, which needs no shell quoting."""
        return token_of(self.message_id)

    def _repr_html_(self) -> str:
        from agentpost._core import notebook_html

        rows = [(each.recipient, each.state, each.reason) for each in self.deliveries]
        title = f"{self.sender} sent {self.token}"
        return notebook_html.frame(notebook_html.table(title, ("To", "Delivery", "Why"), rows, len(rows)))

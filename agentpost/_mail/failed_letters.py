"""Letters whose work failed."""

import attrs

from agentpost._core.value import Value


@attrs.frozen(eq=False, repr=False, slots=False)
class FailedLetter(Value):
    """A letter that `serve` could not finish. `Mailbox.release` has it served again."""

    message_id: str
    sender: str
    reason: str
    """What happened, such as "its handler raised KeyError". The exception's text is only logged."""
    is_reported: bool
    """Whether its sender gets an `error` reply. Nobody does for a letter that expects no reply."""

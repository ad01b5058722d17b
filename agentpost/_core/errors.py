"""Every way that a call can fail. Codes are stable; messages name the cause and the remedy."""

from typing import ClassVar


class AgentPostError(Exception):
    """The base of every AgentPost failure."""

    code: ClassVar[str] = "error"


class UnknownAgent(AgentPostError):
    """No agent of this name is registered."""

    code = "unknown_agent"


class UnknownRecipient(AgentPostError):
    """An address fits no agent and no group."""

    code = "unknown_recipient"


class AmbiguousAddress(AgentPostError):
    """A label or a folder fits several agents equally."""

    code = "ambiguous_address"


class DeliversToNobody(AgentPostError):
    """The address is valid, but nobody except the sender is behind it."""

    code = "delivers_to_nobody"


class UnknownSender(AgentPostError):
    """Nothing says which agent is acting."""

    code = "unknown_sender"


class NotFound(AgentPostError):
    """There is no such letter, task or group, or the letter has expired or was retracted."""

    code = "not_found"


class AlreadyClaimed(AgentPostError):
    """Another claim won."""

    code = "already_claimed"


class NoAnswer(AgentPostError):
    """A panel was asked for its answer and has none."""

    code = "no_answer"


class InvalidInput(AgentPostError, ValueError):
    """An argument or a file is malformed."""

    code = "invalid_input"


class TooLarge(AgentPostError):
    """An input is past a stated limit."""

    code = "too_large"


class SecretDetected(AgentPostError):
    """A text looks as if it holds a credential, and was not stored."""

    code = "secret_detected"


class IdentityMismatch(AgentPostError):
    """The caller's folder belongs to another agent than the one it claims to be."""

    code = "identity_mismatch"


class InvalidToken(AgentPostError):
    """The token is not this agent's."""

    code = "invalid_token"


class TokenRequired(AgentPostError):
    """The office is strict, and nothing vouches for the caller."""

    code = "token_required"


class Forbidden(AgentPostError):
    """The hub's token may not do this, or the request did not come the way that it should."""

    code = "forbidden"


class Throttled(AgentPostError):
    """The hub has had too many requests from this caller."""

    code = "throttled"


class HubUnreachable(AgentPostError):
    """The hub could not be reached in time. The message says whether the call may have been carried out."""

    code = "hub_unreachable"


class AreaLocked(AgentPostError):
    """Another agent holds a lock on this path."""

    code = "area_locked"


class TaskNotClaimable(AgentPostError):
    """The task cannot be claimed now, or not by this agent."""

    code = "task_not_claimable"


class TaskNotFinishable(AgentPostError):
    """The task cannot take this step now, or not from this agent."""

    code = "task_not_finishable"


class UnsupportedFormat(AgentPostError):
    """The office is in a format that this version does not open. It was left untouched."""

    code = "unsupported_format"


class Outdated(UnsupportedFormat):
    """A later release has taken over the office, or replaced this process's code. Waiting cannot mend it."""


class StorageFailed(AgentPostError):
    """The disk refused a read or a write."""

    code = "storage_failed"


class RuntimeClosed(AgentPostError):
    """The runtime is not running, so nothing can arrive."""

    code = "runtime_closed"


class CallbackFailed(AgentPostError):
    """`on_mail` kept raising, and the runtime gave up on that notice. Its letters are still unread."""

    code = "callback_failed"


class DamagedFileWarning(UserWarning):
    """A file in the office could not be understood. It was skipped and kept; `doctor` lists it."""

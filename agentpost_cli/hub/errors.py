"""The hub's own refusals, the body of an error response, and the HTTP status of every error code."""

from typing import Self

from msgspec import Struct

from agentpost import AgentPostError
from agentpost import Forbidden as Forbidden
from agentpost import Throttled as Throttled


class SignInRequired(AgentPostError):
    code = "sign_in_required"


class SignInFailed(AgentPostError):
    code = "sign_in_failed"


class Interrupted(AgentPostError):
    code = "interrupted"


class Problem(Struct):
    code: str
    message: str


class Failure(Struct):
    error: Problem

    @classmethod
    def of(cls, code: str, message: str) -> Self:
        return cls(Problem(code, message))


_CODES = {
    400: "invalid_input",
    401: "token_required invalid_token sign_in_required sign_in_failed",
    403: "forbidden identity_mismatch",
    404: "not_found unknown_agent",
    405: "method_not_allowed",
    409: "already_claimed area_locked task_not_claimable task_not_finishable",
    413: "too_large",
    422: "delivers_to_nobody unknown_recipient ambiguous_address secret_detected",
    429: "throttled",
    500: "error",
    503: "storage_failed unsupported_format interrupted",
}
_STATUS_OF = {code: status for status, codes in _CODES.items() for code in codes.split()}


def status_of(code: str) -> int:
    return _STATUS_OF.get(code, 500)


def codes_of(status: int) -> list[str]:
    """Return the codes that go with a status, the most general first."""
    return _CODES.get(status, _CODES[400 if status < 500 else 500]).split()

"""What a health check reports."""

import attrs


@attrs.frozen
class Finding:
    """The result of one health check."""

    check: str
    ok: bool
    detail: str
    remedy: str = ""

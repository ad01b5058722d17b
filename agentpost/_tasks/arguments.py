"""Check what an agent or the operator passes to the board."""

from agentpost._core.checks import check_count, check_text, name_some
from agentpost._core.errors import AmbiguousAddress, InvalidInput
from agentpost._directory import addressing
from agentpost._directory.office import Office


def one_agent(office: Office, address: str, sender: str, role: str) -> str:
    """Resolve the address of an assignee or a reviewer."""
    names = addressing.resolve(address, office, sender)
    if len(names) > 1:
        raise AmbiguousAddress(f"A task takes one {role}, not {name_some(names)}. Name one.")
    if not office.has_agent(names[0]):
        raise InvalidInput(f"{names[0]} is in another office, and cannot see this board. Send a letter.")
    return names[0]


def check_reason(reason: str) -> str:
    if not check_text(reason, "reason").strip():
        raise InvalidInput("The reason is blank. Say why, so that the other agent can act on it.")
    return reason


def check_version(version: int | None) -> int | None:
    return None if version is None else check_count(version, "version", 1)

"""Whose folder this is: the basis of who-am-I and of sender checks."""

from collections.abc import Iterable
from typing import NamedTuple

from agentpost._core.errors import AmbiguousAddress, UnknownSender
from agentpost._directory.identities import Identity, IdentityRule


class Ownership(NamedTuple):
    folder: str
    rule: IdentityRule
    agents: tuple[str, ...]
    default: str = ""


def choose(nearest_first: Iterable[Ownership], folder: str) -> Identity:
    for ownership in nearest_first:
        if ownership.default or len(ownership.agents) == 1:
            return Identity(ownership.default or ownership.agents[0], ownership.rule, ownership.folder)
        raise AmbiguousAddress(
            f"{ownership.folder} belongs to {' and '.join(ownership.agents)} alike, by {ownership.rule}. "
            "Name the agent, set AGENTPOST_AGENT, or run `agentpost join NAME` there."
        )
    raise UnknownSender(
        f"Nothing says which agent is acting in {folder}. Name the agent, set AGENTPOST_AGENT, "
        "or run `agentpost join NAME` there."
    )

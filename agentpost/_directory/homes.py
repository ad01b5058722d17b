"""The folders in which each agent lives, and which agents work on the same code."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from agentpost._directory import folder_markers
from agentpost._store.store import Store


class _Office(Protocol):
    """What this module asks of the office, which imports it."""

    store: Store

    def project_roots(self) -> Mapping[str, list[str]]: ...


def homes_of(office: _Office, agent: str) -> tuple[str, ...]:
    """Return an agent's project roots, then the folders that it has joined and not left."""
    roots = [root for root, agents in office.project_roots().items() if agent in agents]
    joined = office.store.registry.fact(agent, "folders").splitlines()
    markers = {folder: folder_markers.read_marker(office.store.root, folder) for folder in joined}
    return tuple(
        dict.fromkeys([*roots, *(at for at, each in markers.items() if each and agent in each.agents)])
    )


def neighbours(office: _Office, agent: str, others: Sequence[str]) -> list[str]:
    """Keep those that live in one of the agent's repositories or, outside any, in one of its folders."""
    from agentpost._store.checkouts import checkout_of

    def projects(name: str) -> set[str]:
        return {found.repository if (found := checkout_of(home)) else home for home in homes_of(office, name)}

    own = projects(agent)
    return [name for name in others if own & projects(name)]

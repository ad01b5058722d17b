"""Which agents wait on each other, so that none of their waits can end by itself."""

from collections.abc import Mapping, Sequence, Set

from agentpost._mail.panels import Panel


def stuck_agents(waits: Mapping[str, Sequence[Panel]]) -> set[str]:
    """`waits` has, for each agent, the panels of the waits that keep it from answering."""
    stuck = set(waits)
    while free := {name for name in stuck if all(_can_end(panel, stuck) for panel in waits[name])}:
        stuck -= free
    return stuck


def _can_end(panel: Panel, stuck: Set[str]) -> bool:
    able = sum(name not in stuck for name in panel.pending)
    return able == len(panel.pending) or len(panel.answers) + able >= panel.quorum

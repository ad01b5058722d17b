"""OpenCode 1 and 2. Their plugins talk to the bridge, so they have no hooks of their own."""

from typing import TYPE_CHECKING

from ..host import Host

if TYPE_CHECKING:
    from pathlib import Path

    from ..integration import Integration


class OpenCode(Host):
    name, title, program = "opencode", "OpenCode", "opencode"
    reach = (
        "The conversation in its terminal is woken when idle, and told mid-turn. "
        "Under `opencode run` it is told only while its turn runs."
    )
    how_to_arm = "Start `opencode` in its project, or run `agentpost opencode --agent {agent}`."

    def integration(self, root: "Path") -> "Integration":
        from .integration import OpenCodeIntegration

        return OpenCodeIntegration(root)


HOST = OpenCode()

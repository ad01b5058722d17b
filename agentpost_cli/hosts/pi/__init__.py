"""Pi. Its extension talks to the bridge, so it has no hooks of its own."""

from typing import TYPE_CHECKING

from ..host import Host

if TYPE_CHECKING:
    from pathlib import Path

    from ..integration import Integration


class Pi(Host):
    name, title, program = "pi", "Pi", "pi"
    reach = "It is woken when idle, and told mid-turn. Under `-p` it is told only while its turn runs."
    how_to_arm = "Start `pi` in its project, or `/reload` it, or run `agentpost pi --agent {agent}`."

    def integration(self, root: "Path") -> "Integration":
        from .integration import PiIntegration

        return PiIntegration(root)


HOST = Pi()

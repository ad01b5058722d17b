"""One host's part in a run of `install` or `join`: what changed, and what is left to the user."""

from pathlib import Path

from .checks import environment_checks
from .host import Host
from .integration import Check


class Installation:
    def __init__(self, host: Host, root: Path, project: Path) -> None:
        self.host, self._root, self._project = host, root, project
        self._integration = host.integration(root)
        self._integration.pending()  # Settings that do not parse are refused before anything is made.
        self._obstacles = self._integration.obstacles(project)
        self._is_new = not self._integration.is_installed()
        self.has_changed = False
        self.missing_grants: list[Check] = []

    @property
    def change(self) -> str:
        return "already current" if not self.has_changed else "new" if self._is_new else "updated"

    def run(self, *, trust: bool) -> None:
        self.has_changed |= self._integration.install(trust=trust)
        self.host.rearm(self._root)
        self.missing_grants = [each for each in self._integration.consent_checks(self._project) if each.fix]

    def steps_left(self) -> list[str]:
        checks = [*self._integration.program_checks(), *self._obstacles, *self.missing_grants]
        return [
            f"{each.detail} {each.fix}" for each in (*checks, *environment_checks(self._root)) if each.fix
        ]

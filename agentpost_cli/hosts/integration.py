"""What AgentPost puts into a host's configuration, and how it is installed, checked and removed."""

from pathlib import Path
from typing import NamedTuple

from agentpost import hub_url
from agentpost.system import taking_turns

from .edits import Changes, applied, outstanding, to_json


class Check(NamedTuple):
    """One fact about a host's set-up. It has a `fix` exactly when something is wrong."""

    name: str
    detail: str
    fix: str = ""


class Integration:
    """A host says which `files` are ours, and overrides the rest only if it has settings to edit."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.hub = hub_url(root)
        """The hub's URL, if the office is behind one. A sandbox then needs the network, and no folder."""

    def files(self) -> Changes:
        """The files that are wholly ours."""
        raise NotImplementedError

    def registration(self) -> Changes:
        """The entries in the user's settings that make the host load them."""
        return {}

    def grants(self) -> Changes:
        """The entries that need the user's consent."""
        return {}

    def frees_commands(self) -> bool:
        """Whether a grant runs the everyday commands outside the sandbox. It holds in every project."""
        return False

    def withdrawal(self) -> Changes:
        """The user's settings without our registration and grants."""
        return {}

    def activate(self) -> None:
        """Make sessions that are already running take up a change."""

    def deactivate(self) -> None:
        """Make them let go."""

    def program_checks(self) -> list[Check]:
        """Whether the host's program can run our hooks."""
        return []

    def consent_checks(self, project: Path) -> list[Check]:
        """Whether each grant is in place. A fix is the exact step that grants it by hand."""
        return []

    def obstacles(self, project: Path) -> list[Check]:
        """The user's settings that keep AgentPost from working, and that no grant changes."""
        return []

    def is_installed(self) -> bool:
        return any(path.exists() for path in self.files())

    def pending(self) -> Changes:
        """What an install would change now."""
        return outstanding(self.files()) | self.registration()

    def install(self, *, trust: bool) -> bool:
        """Install or upgrade, wholly or not at all. Returns whether anything changed."""
        if not trust and not self.pending():
            return False
        with taking_turns(Path.home()), applied(changes := self.pending()):
            if changes:
                self.activate()
            with applied(grants := self.grants() if trust else {}):
                if grants:
                    self.activate()
        return bool(changes or grants)

    def uninstall(self) -> bool:
        """Remove only what is ours. Returns whether there was anything."""
        with taking_turns(Path.home()):
            changes = self.withdrawal() | outstanding(dict.fromkeys(self.files()))
            with applied(changes):
                if changes:
                    self.deactivate()
        return bool(changes)


class PluginFolder(Integration):
    """For a host that loads any plugin in a folder: these JSON documents, by file name, and the skill."""

    def __init__(self, root: Path, folder: str, documents: dict[str, object]) -> None:
        super().__init__(root)
        self._folder, self._documents = Path(folder).expanduser(), documents

    def files(self) -> Changes:
        documents: Changes = {self._folder / name: to_json(each) for name, each in self._documents.items()}
        return {self._folder / "skills" / "agentpost" / "SKILL.md": skill(), **documents}


def skill() -> str:
    return Path(__file__).with_name("SKILL.md").read_text(encoding="utf-8")


def covers(folders: list[str], root: Path) -> bool:
    """Whether one of these folders, as a user writes them, holds the office."""
    return any(root.resolve().is_relative_to(Path(str(folder)).expanduser().resolve()) for folder in folders)

"""OpenCode's plugins and skill. Two programs have that name, and each rejects the other's plugins."""

import os
from functools import cached_property
from pathlib import Path

from ..bridge.plugin import client
from ..edits import Changes, CommentedSettings
from ..integration import Check, Integration, skill
from ..processes import dotted, version_of

_PLUGIN = "plugins/agentpost"
_SKILL = "skills/agentpost/SKILL.md"
_TUI_ENTRY = f"./{_PLUGIN}/tui1.js"
_SOURCES = {
    1: {
        f"{_PLUGIN}/server1.js": "server1.js",
        f"{_PLUGIN}/tui1.js": "tui1.js",
        "plugins/agentpost1.js": "entry1.js",
    },
    2: {f"{_PLUGIN}/index.js": "server2.js", f"{_PLUGIN}/tui.js": "tui2.js"},
}
"""For each major version, where its files go and what they are called here."""


class OpenCodeIntegration(Integration):
    @property
    def _home(self) -> Path:
        return Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "opencode").expanduser()

    @cached_property
    def _version(self) -> tuple[int, ...]:
        return version_of("opencode")

    @property
    def _major(self) -> int:
        if not self._version:  # It may only be slow, or off this PATH, so the plugins that it has must stay.
            return 1 if (self._home / _TUI_ENTRY).exists() else 2
        return 1 if self._version[0] < 2 else 2

    def files(self) -> Changes:
        texts: dict[str, str | None] = {
            f"{_PLUGIN}/bridge.mjs": client(),
            f"{_PLUGIN}/shared.js": _source("shared.js"),
            _SKILL: skill(),
        }
        for major, sources in _SOURCES.items():
            texts |= {path: _source(name) if major == self._major else None for path, name in sources.items()}
        return {self._home / path: text for path, text in texts.items()}

    def is_installed(self) -> bool:
        """Every `doctor` asks, and must not wait for OpenCode to name its version."""
        return (self._home / _PLUGIN).exists()

    def registration(self) -> Changes:
        """Version 1 loads only those terminal plugins that its settings list."""
        if self._major != 1:
            return self.withdrawal()
        settings = CommentedSettings(self._home / "tui.json")
        settings.add("plugin", entries=[_TUI_ENTRY])
        return settings.changes()

    def withdrawal(self) -> Changes:
        if not (self._home / _TUI_ENTRY).exists():  # Then the file has no entry of ours, and need not parse.
            return {}
        settings = CommentedSettings(self._home / "tui.json")
        settings.discard("plugin", entries=[_TUI_ENTRY])
        return settings.changes()

    def program_checks(self) -> list[Check]:
        if not self._version:
            detail = f"`opencode --version` gave no version. The plugins are for version {self._major}."
            return [Check("version", detail)]
        version = dotted(self._version)
        return [Check("version", f"OpenCode {version} gets the plugins for version {self._major}.")]


def _source(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")

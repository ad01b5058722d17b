"""Gemini CLI's extension, which it loads with no setting, and the policy that needs consent."""

import json
import os
from fnmatch import fnmatchcase
from pathlib import Path

import agentpost

from ..edits import Changes, CommentedSettings, Settings, deciding, outstanding
from ..everyday import EVERYDAY_VERBS
from ..integration import Check, PluginFolder
from . import EDIT_TOOLS, SHELL_TOOL, SUBAGENT_TOOL

# Gemini ignores allow rules inside an extension.
_POLICY = f"""\
# `agentpost install gemini --trust` wrote this file. Uninstalling removes it.
[[rule]]
toolName = "{SHELL_TOOL}"
commandPrefix = {json.dumps([f"agentpost {verb}" for verb in EVERYDAY_VERBS])}
decision = "allow"
priority = 100
"""


class GeminiIntegration(PluginFolder):
    def __init__(self, root: Path) -> None:
        self._home = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini")
        self._policy = self._home / "policies" / "agentpost.toml"
        manifest = {
            "name": "agentpost",
            "version": agentpost.__version__,
            "description": "Mail between coding agents",
        }
        documents: dict[str, object] = {"gemini-extension.json": manifest, "hooks/hooks.json": _hooks()}
        super().__init__(root, str(self._home / "extensions" / "agentpost"), documents)

    def grants(self) -> Changes:
        return outstanding({self._policy: _POLICY})

    def withdrawal(self) -> Changes:
        return outstanding({self._policy: None})

    def consent_checks(self, project: Path) -> list[Check]:
        if not self.grants():
            return [Check("trusted", "The everyday mail and task commands are allowed.")]
        step = f"In {self._policy}, allow the `agentpost` commands for mail, tasks and locks."
        return [Check("trusted", "The agent would stop to ask before some everyday commands.", step)]

    def obstacles(self, project: Path) -> list[Check]:
        layers = [CommentedSettings(home / "settings.json") for home in (project / ".gemini", self._home)]
        found = []
        if (layer := deciding(layers, "hooksConfig", "enabled")) and not layer.find("hooksConfig", "enabled"):
            step = f"In {layer.path}, remove hooksConfig.enabled."
            found.append(Check("enabled", "The hooks are switched off.", step))
        if self._is_disabled_in(project):
            step = "Run `gemini extensions enable agentpost`."
            found.append(Check("enabled", "The extension is switched off.", step))
        for keys in (("security", "toolSandboxing"), ("tools", "sandbox")):
            if (layer := deciding(layers, *keys)) and layer.find(*keys):
                step = f"In {layer.path}, remove {'.'.join(keys)}."
                found.append(Check("sandbox", "The sandbox hides the office from commands.", step))
        return found

    def _is_disabled_in(self, project: Path) -> bool:
        """The last rule that matches the folder decides."""
        enablement = Settings(self._home / "extensions" / "extension-enablement.json")
        rules = map(str, reversed(enablement.entries("agentpost", "overrides")))
        return next(
            (
                rule[:1] == "!"
                for rule in rules
                if fnmatchcase(f"/{project.as_posix().lstrip('/')}/", rule.lstrip("!"))
            ),
            False,
        )


def _hooks() -> dict[str, object]:
    # Gemini takes most exit codes for a refusal, as when `agentpost` is not on PATH.
    # This line means the same to bash and to Windows PowerShell, which has no `||`.
    command = "agentpost hook gemini; exit 0"
    hooks = {"hooks": [{"type": "command", "name": "agentpost", "command": command, "timeout": 15_000}]}
    events = ("SessionStart", "SessionEnd", "BeforeAgent", "AfterAgent", "AfterTool", "Notification")
    guarded = f"^({'|'.join((SHELL_TOOL, SUBAGENT_TOOL, *EDIT_TOOLS))})$"
    matched = {"BeforeTool": [{"matcher": guarded, **hooks}], "PreCompress": [{"matcher": "manual", **hooks}]}
    return {"hooks": {event: [hooks] for event in events} | matched}

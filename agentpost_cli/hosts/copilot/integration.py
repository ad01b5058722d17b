"""Copilot's hooks, extension and skill, and the two things that need consent."""

import os
from pathlib import Path

from agentpost.system import USES_POWERSHELL

from ..bridge.plugin import client
from ..edits import Changes, CommentedSettings, outstanding, to_json
from ..integration import Check, Integration, skill
from . import DIALOG_NOTIFICATIONS

_FLAG = ("enabledFeatureFlags", "EXTENSIONS")
_EVENTS = (
    "sessionStart",
    "sessionEnd",
    "userPromptSubmitted",
    "postToolUse",
    "postToolUseFailure",
    "agentStop",
    "preCompact",
)
_MATCHERS = {
    "preToolUse": "bash|powershell|create|edit|apply_patch",
    "notification": "|".join(DIALOG_NOTIFICATIONS),
}


class CopilotIntegration(Integration):
    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._home = Path(os.environ.get("COPILOT_HOME") or "~/.copilot").expanduser()
        self._extension = self._home / "extensions" / "agentpost"
        self._permit = self._home / "hooks" / "agentpost-allow.json"
        self._flag_receipt = self._extension / "flag-receipt.json"
        """It holds what the flag was before we set it. A flag that the user set is not ours to remove."""

    def files(self) -> Changes:
        return {
            self._home / "hooks" / "agentpost.json": _hooks(dict.fromkeys(_EVENTS, "") | _MATCHERS),
            self._home / "skills" / "agentpost" / "SKILL.md": skill(),
            self._extension / "bridge.mjs": client(),
            self._extension / "extension.mjs": Path(__file__).with_name("extension.mjs").read_text("utf-8"),
        }

    def grants(self) -> Changes:
        if _loads_extensions(settings := self._settings()):
            return self._missing_permit()
        receipt = to_json({"before": settings.find(*_FLAG)})
        settings.put(*_FLAG, value=True)
        return {self._flag_receipt: receipt} | settings.changes() | self._missing_permit()

    def withdrawal(self) -> Changes:
        changes = outstanding({self._permit: None, self._flag_receipt: None})
        if self._flag_receipt not in changes or not (settings := self._settings()).find(*_FLAG):
            return changes
        if (before := CommentedSettings(self._flag_receipt).find("before")) is None:
            settings.remove(*_FLAG)
        else:
            settings.put(*_FLAG, value=before)
        return settings.changes() | changes

    def consent_checks(self, project: Path) -> list[Check]:
        trusted = Check("trusted", "The everyday mail and task commands are allowed.")
        if self._missing_permit():
            step = f"In {self._permit}, allow the `agentpost` commands for mail, tasks and locks."
            trusted = Check("trusted", "A woken agent would stop to ask before everyday commands.", step)
        flag = Check("extensions", "Extensions are switched on.")
        if not _loads_extensions(settings := self._settings()):
            step = f"In {settings.path}, set {'.'.join(_FLAG)} to true, which lets all extensions run."
            flag = Check("extensions", "It cannot be woken while experimental extensions are off.", step)
        return [trusted, flag]

    def obstacles(self, project: Path) -> list[Check]:
        if (settings := self._settings()).find("disableAllHooks"):
            step = f"In {settings.path}, remove disableAllHooks."
            return [Check("enabled", "The hooks are switched off.", step)]
        return []

    def _missing_permit(self) -> Changes:
        return outstanding(
            {self._permit: _hooks({"permissionRequest": "bash|powershell" if USES_POWERSHELL else "bash"})}
        )

    def _settings(self) -> CommentedSettings:
        return CommentedSettings(self._home / "settings.json")


def _loads_extensions(settings: CommentedSettings) -> bool:
    flag = settings.find(*_FLAG)
    return (settings.find("experimental") if flag is None else flag) is True


def _hooks(matchers: dict[str, str]) -> str:
    def entry(event: str, matcher: str) -> dict[str, str]:
        # Copilot denies a tool whose hook fails, as when `agentpost` is not on PATH.
        hook = {"type": "command", "command": f"agentpost hook copilot {event}; exit 0"}
        return hook | {"matcher": matcher} if matcher else hook

    return to_json({"version": 1, "hooks": {event: [entry(event, each)] for event, each in matchers.items()}})

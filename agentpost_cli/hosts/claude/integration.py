"""Claude Code's plugin, in a local marketplace, and the two settings that need consent."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import agentpost
from agentpost.system import USES_POWERSHELL

from ..edits import Changes, Settings, deciding, to_json
from ..everyday import EVERYDAY_VERBS
from ..host import DATA_FOLDER
from ..integration import Check, Integration, covers, skill
from ..processes import HostFailed, HostTimedOut, dotted, on_path, run, version_of
from .process import DIALOG_NOTIFICATIONS, EDIT_TOOLS, config_folder

MARKETPLACE = "agentpost-local"
PLUGIN = f"agentpost@{MARKETPLACE}"

_SHELL_TOOLS = ("Bash", "PowerShell") if USES_POWERSHELL else ("Bash",)
ALLOW_RULES = [f"{tool}(agentpost {verb} *)" for tool in _SHELL_TOOLS for verb in EVERYDAY_VERBS]

_OLDEST_VERSION = (2, 1, 163)
"""Before it, a Stop hook could not return `additionalContext`, so mail at the end of a turn went unseen."""

_GUARDED_COMMANDS = ("*git *", *["*git.exe *"] * USES_POWERSHELL, "*agentpost *join*", "*agentpost *connect*")
"""Claude Code starts the hook only for these, so that other commands do not wait for it."""

_ALLOW = ("permissions", "allow")
_ALLOW_WRITE = ("sandbox", "filesystem", "allowWrite")
_EXCLUDED = ("sandbox", "excludedCommands")
_HUB_COMMANDS = [f"agentpost {verb} *" for verb in EVERYDAY_VERBS]
"""The sandbox reaches the network only through its proxy, and a token never goes through a proxy."""
_ABOUT = {"description": "Mail between the coding agents on this machine"}


class ClaudeIntegration(Integration):
    @property
    def marketplace(self) -> Path:
        """Claude Code loads the plugin from here, in place, so the path must outlive upgrades."""
        return Path(DATA_FOLDER, "claude").expanduser()

    def files(self) -> Changes:
        us = {"name": "AgentPost"}
        listing = {"name": MARKETPLACE, "owner": us, "plugins": [{"name": "agentpost", "source": "./plugin"}]}
        manifest = {"name": "agentpost", "version": agentpost.__version__, "author": us}
        monitor = {"name": "mail", "command": "agentpost hook claude monitor", "description": "AgentPost"}
        plugin = self.marketplace / "plugin"
        return {
            plugin / ".claude-plugin" / "plugin.json": to_json(manifest | _ABOUT),
            plugin / "hooks" / "hooks.json": to_json({"hooks": _hooks()}),
            plugin / "monitors" / "monitors.json": to_json([monitor]),
            plugin / "skills" / "agentpost" / "SKILL.md": skill(),
            self.marketplace / ".claude-plugin" / "marketplace.json": to_json(listing | _ABOUT),
        }

    def registration(self) -> Changes:
        settings = _user_settings()
        source = {"source": "directory", "path": str(self.marketplace)}
        settings.put("extraKnownMarketplaces", MARKETPLACE, "source", value=source)
        settings.put("enabledPlugins", PLUGIN, value=True)
        return settings.changes()

    def grants(self) -> Changes:
        settings = _user_settings()
        settings.add(*_ALLOW, entries=ALLOW_RULES)
        if self.hub:
            settings.add(*_EXCLUDED, entries=_HUB_COMMANDS)
        else:
            settings.add(*_ALLOW_WRITE, entries=[str(self.root)])
        return settings.changes()

    def frees_commands(self) -> bool:
        return not {*_HUB_COMMANDS, "agentpost *"}.isdisjoint(map(str, _user_settings().entries(*_EXCLUDED)))

    def withdrawal(self) -> Changes:
        settings = _user_settings()
        settings.remove("extraKnownMarketplaces", MARKETPLACE)
        settings.remove("enabledPlugins", PLUGIN)
        settings.discard(*_ALLOW, entries=ALLOW_RULES)
        settings.discard(*_EXCLUDED, entries=_HUB_COMMANDS)
        settings.discard(*_ALLOW_WRITE, entries=[str(self.root)])
        return settings.changes()

    def activate(self) -> None:
        # The settings alone serve new sessions. Running ones notice only the host's own installer.
        if on_path("claude") and not any(check.fix for check in self.program_checks()):
            with suppress(HostTimedOut):  # With no network it waits for ever.
                run("claude", "plugin", "install", "agentpost", "--marketplace", str(self.marketplace))

    def deactivate(self) -> None:
        with suppress(HostFailed):  # It fails if the host has not yet seen the marketplace, or is gone.
            run("claude", "plugin", "marketplace", "remove", MARKETPLACE)

    def program_checks(self) -> list[Check]:
        found = version_of("claude")
        oldest, version = dotted(_OLDEST_VERSION), dotted(found)
        if not found:  # An IDE brings its own Claude Code, which is not on PATH.
            return [Check("version", f"`claude --version` gave no version. The hooks need {oldest}.")]
        if found >= _OLDEST_VERSION:
            return [Check("version", f"Claude Code {version} can run the hooks.")]
        problem = f"Claude Code is {version}, and the hooks need {oldest} or newer."
        return [Check("version", problem, "Run `claude update`.")]

    def consent_checks(self, project: Path) -> list[Check]:
        in_project = [
            Settings(project / ".claude" / name) for name in ("settings.local.json", "settings.json")
        ]
        layers = [*in_project, _user_settings()]
        return [_check_rules(layers), self._check_sandbox(layers), *_switched_off(layers)]

    def _check_sandbox(self, layers: list[Settings]) -> Check:
        layer = deciding(layers, "sandbox", "enabled")
        if not (layer and layer.find("sandbox", "enabled")):
            return Check("sandbox", "The sandbox is off.")
        if self.hub:
            return _check_way_to_hub(layers)
        if covers([folder for each in layers for folder in each.entries(*_ALLOW_WRITE)], self.root):
            return Check("sandbox", "The sandbox can write to the office.")
        step = f'In {layers[-1].path}, add "{self.root}" to sandbox.filesystem.allowWrite.'
        return Check("sandbox", "The sandbox makes the office read-only.", step)


def _check_rules(layers: list[Settings]) -> Check:
    allowed = [rule for layer in layers for rule in layer.entries(*_ALLOW)]
    missing = [rule for rule in ALLOW_RULES if rule not in allowed]
    if not missing or any(rule in allowed for rule in ("Bash", "Bash(agentpost *)", "Bash(agentpost:*)")):
        return Check("trusted", "The everyday mail and task commands are allowed.")
    step = f"In {layers[-1].path}, add to permissions.allow: {json.dumps(missing)[1:-1]}"
    return Check("trusted", "A woken agent would stop to ask before some everyday commands.", step)


def _check_way_to_hub(layers: list[Settings]) -> Check:
    excluded = [pattern for layer in layers for pattern in layer.entries(*_EXCLUDED)]
    missing = [pattern for pattern in _HUB_COMMANDS if pattern not in excluded]
    if not missing or "agentpost *" in excluded:
        return Check("sandbox", "The everyday commands run outside the sandbox, and so reach the hub.")
    step = f"In {layers[-1].path}, add to sandbox.excludedCommands: {json.dumps(missing)[1:-1]}"
    return Check("sandbox", "The sandbox keeps commands from the hub.", step)


def _switched_off(layers: list[Settings]) -> Iterator[Check]:
    for keys, off in ((("disableAllHooks",), True), (("enabledPlugins", PLUGIN), False)):
        if (layer := deciding(layers, *keys)) and layer.find(*keys) is off:
            yield Check(
                "enabled", "The hooks are switched off.", f"In {layer.path}, remove {'.'.join(keys)}."
            )


def _user_settings() -> Settings:
    return Settings(Path(config_folder(), "settings.json"))


def _hooks() -> dict[str, object]:
    hook = {"type": "command", "command": "agentpost hook claude", "timeout": 10}
    events = ("SessionStart", "UserPromptSubmit", "PostToolBatch", "Stop", "StopFailure", "CwdChanged")
    # A wake is exit code 2, which PowerShell would turn into 1. To Git Bash, this ending changes nothing.
    wake = {"command": "agentpost hook claude; exit $LASTEXITCODE"} if USES_POWERSHELL else {}
    return {
        **{event: [{"hooks": [hook]}] for event in (*events, "PermissionRequest", "SessionEnd")},
        "Notification": [{"matcher": "|".join(DIALOG_NOTIFICATIONS), "hooks": [hook]}],
        "PreToolUse": [
            {"matcher": "|".join(EDIT_TOOLS), "hooks": [hook]},
            *(
                {"matcher": tool, "hooks": [hook | {"if": f"{tool}({each})"} for each in _GUARDED_COMMANDS]}
                for tool in _SHELL_TOOLS
            ),
        ],
        "FileChanged": [{"hooks": [hook | wake | {"asyncRewake": True}]}],
    }

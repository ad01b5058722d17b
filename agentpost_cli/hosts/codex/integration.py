"""Codex's user-level hooks and skill, and the two settings that need consent.

Codex trusts a hook by a hash of its entry, filed under its position. So our entry never changes, is
appended, and the trust of the entries behind it is moved along when it is taken out.
"""

import json
import re
from contextlib import suppress
from pathlib import Path

from ..edits import Changes, Settings, Table, outstanding
from ..everyday import EVERYDAY_VERBS
from ..integration import Check, Integration, covers, skill
from ..processes import HostFailed, on_path
from .app_server import Message, any_server, connect
from .home import codex_home
from .toml_settings import TomlSettings

COMMAND = "agentpost hook codex"
_GROUP: Table = {"hooks": [{"type": "command", "command": COMMAND}]}
GROUPS = {
    **dict.fromkeys(("SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "Interrupt"), _GROUP),
    "PreToolUse": {"matcher": "^(apply_patch|Bash)$", **_GROUP},
    "SessionEnd": _GROUP,
    "PermissionRequest": _GROUP,
}

_WRITABLE_ROOTS = ("sandbox_workspace_write", "writable_roots")
_HUB_RULE = f'prefix_rule(pattern=["agentpost", {json.dumps(EVERYDAY_VERBS)}], decision="allow")\n'
"""Codex runs what a rule allows outside its sandbox. `network_access` would free every command."""


class CodexIntegration(Integration):
    def files(self) -> Changes:
        return {Path.home() / ".agents" / "skills" / "agentpost" / "SKILL.md": skill()}

    def registration(self) -> Changes:
        _config()  # Codex will not start on a broken one, so say so before anything is written.
        hooks = _hooks()
        for event, group in GROUPS.items():
            if _place(hooks, event) is None:
                hooks.add("hooks", event, entries=[group])
        return hooks.changes()

    def grants(self) -> Changes:
        config = _config()
        for hook in _hooks_as_codex_sees_them() if on_path("codex") else ():
            if hook["trustStatus"] != "trusted":
                config.put("hooks", "state", hook["key"], "trusted_hash", value=hook["currentHash"])
        if self.hub:
            return config.changes() | outstanding({_rules_file(): _HUB_RULE})
        if profile := _own_profile(config):
            config.put(*profile, str(self.root), value="write")
        elif not covers(config.entries(*_WRITABLE_ROOTS), self.root):
            config.add(*_WRITABLE_ROOTS, entries=[str(self.root)])
        return config.changes()

    def frees_commands(self) -> bool:
        return _rules_file().exists()

    def withdrawal(self) -> Changes:
        hooks, config = _hooks(), _config()
        for event in GROUPS:
            if (place := _place(hooks, event)) is not None:
                _close_gap_in_trust(config, _trust_prefix(hooks, event), place)
                hooks.discard("hooks", event, entries=[hooks.entries("hooks", event)[place]])
        config.discard(*_WRITABLE_ROOTS, entries=[str(self.root)])
        if profile := _own_profile(config):
            config.remove(*profile, str(self.root))
        return hooks.changes() | config.changes() | outstanding({_rules_file(): None})

    def activate(self) -> None:
        with suppress(HostFailed), connect() as daemon:  # With no daemon, there is nobody to tell.
            daemon.call("config/batchWrite", edits=[], reloadUserConfig=True)

    def deactivate(self) -> None:
        self.activate()

    def consent_checks(self, project: Path) -> list[Check]:
        return [_check_trust(), (_check_way_to_hub if self.hub else self._check_sandbox)(_config())]

    def _check_sandbox(self, config: Settings) -> Check:
        if step := self._step_to_open_sandbox(config):
            step = f"In {config.path}, {step}, then restart Codex."
            return Check("sandbox", "The sandbox makes the office read-only.", step)
        return Check("sandbox", "The sandbox can write to the office.")

    def _step_to_open_sandbox(self, config: Settings) -> str:
        if name := config.find("default_permissions"):  # A profile overrules the other sandbox settings.
            access = config.find("permissions", name, "filesystem") or {}
            writable = [folder for folder, mode in access.items() if mode == "write"]
            if name == ":danger-full-access" or covers(writable, self.root):
                return ""
            profile = ".".join(_own_profile(config)) or "permissions.NAME.filesystem"
            return f'use a permissions profile with "{self.root}" = "write" under [{profile}]'
        if (mode := config.find("sandbox_mode")) == "read-only":
            return 'set sandbox_mode = "workspace-write"'
        if mode == "danger-full-access" or covers(config.entries(*_WRITABLE_ROOTS), self.root):
            return ""
        return f'add "{self.root}" to writable_roots under [sandbox_workspace_write]'


def _check_way_to_hub(config: Settings) -> Check:
    if not outstanding({_rules_file(): _HUB_RULE}):
        return Check("sandbox", "The everyday commands run outside the sandbox, and so reach the hub.")
    mode = config.find("default_permissions") or config.find("sandbox_mode") or "workspace-write"
    has_network = mode == "workspace-write" and config.find("sandbox_workspace_write", "network_access")
    if has_network or mode in ("danger-full-access", ":danger-full-access"):
        return Check("sandbox", "The sandbox can reach the hub.")
    step = f"Write `{_HUB_RULE.strip()}` to {_rules_file()}, then restart Codex."
    return Check("sandbox", "The sandbox keeps commands from the hub.", step)


def _rules_file() -> Path:
    return Path(codex_home(), "rules", "agentpost.rules")


def _hooks() -> Settings:
    return Settings(Path(codex_home(), "hooks.json"))


def _config() -> Settings:
    return TomlSettings(Path(codex_home(), "config.toml"))


def _own_profile(config: Settings) -> tuple[str, ...]:
    """The keys of the file-system table, if the user has defined and chosen a permissions profile."""
    name = config.find("default_permissions")
    return ("permissions", name, "filesystem") if name and config.find("permissions", name) else ()


def _place(hooks: Settings, event: str) -> int | None:
    """Where our group is. It is still ours if the user has given it a timeout, say."""
    for place, group in enumerate(hooks.entries("hooks", event)):
        match group:
            case {"hooks": [{"command": command}]} if command == COMMAND:
                return place
    return None


def _trust_prefix(hooks: Settings, event: str) -> str:
    snake_case = re.sub(r"(?<=.)(?=[A-Z])", "_", event).lower()
    return f"{hooks.path}:{snake_case}:"


def _hooks_as_codex_sees_them() -> list[Message]:
    with any_server() as server:
        hooks = server.call("hooks/list", cwds=[str(Path.home())])["data"][0]["hooks"]
    return [hook for hook in hooks if hook.get("command") == COMMAND and hook["source"] == "user"]


def _check_trust() -> Check:
    try:
        seen = _hooks_as_codex_sees_them()
    except HostFailed:  # Its sandbox refuses sockets, or it is not on PATH. What it has filed must do.
        hooks, config = _hooks(), _config()
        keys = (f"{_trust_prefix(hooks, event)}{_place(hooks, event)}:0" for event in GROUPS)
        is_trusted = all(config.find("hooks", "state", key, "trusted_hash") for key in keys)
    else:
        if not seen or not all(hook.get("enabled", True) for hook in seen):
            return Check(
                "trusted", "Codex does not run the hooks.", "Upgrade it, and switch them on in /hooks."
            )
        is_trusted = all(hook["trustStatus"] == "trusted" for hook in seen)
    if is_trusted:
        return Check("trusted", "Codex trusts the hooks.")
    step = f"Start Codex, and at `Hooks need review` trust each `{COMMAND}`."
    obstacle = "" if on_path("codex") else " `--trust` can do that only with `codex` on PATH."
    return Check("trusted", f"Codex skips the hooks until you trust them.{obstacle}", step)


def _close_gap_in_trust(config: Settings, prefix: str, gap: int) -> None:
    """Forget the trust of the group at `gap`, and file that of each later group one place earlier."""
    trusted = config.find("hooks", "state") or {}
    places = sorted((int(key.split(":")[-2]), key) for key in trusted if key.startswith(prefix))
    for place, key in places:
        state = dict(config.find("hooks", "state", key))
        if place >= gap:
            config.remove("hooks", "state", key)
        if place > gap:
            config.put("hooks", "state", f"{prefix}{place - 1}:{key.split(':')[-1]}", value=state)

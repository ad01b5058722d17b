"""How this copy of AgentPost was installed, so that advice names the command that works for it."""

import json
import sys
from collections.abc import Iterable
from importlib.metadata import distributions
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import quote
from urllib.request import url2pathname

from agentpost.system import USES_POWERSHELL
from agentpost_cli.virtual_environment import is_replaced_by_upgrades

Tool = Literal["uv tool", "pipx", "install.sh", "install_windows.py", "uv pip", "pip"]

_PATH_COMMANDS = {"uv tool": "uv tool update-shell", "pipx": "pipx ensurepath"}


class Installer(NamedTuple):
    tool: Tool
    source: str
    """The URL that it came from. The bare name `agentpost` would fetch another project."""
    is_editable: bool

    def install_command(self, extras: Iterable[str]) -> str:
        """Name all the extras that are wanted: uv and pipx forget those that are left out."""
        listed = f"[{names}]" if (names := ",".join(extras)) else ""
        if self.is_editable:
            package = f'--editable "{url2pathname(self.source.removeprefix("file://"))}{listed}"'
        else:
            package = f'"agentpost{listed} @ {self.source}"'
        return {
            "uv tool": f"uv tool install {package}",
            "pipx": f"pipx install --force {package}",
            "install.sh": f"AGENTPOST_SOURCE={package} ./install.sh",
            "install_windows.py": f"$env:AGENTPOST_SOURCE = {package}; py install_windows.py",
            "uv pip": f'uv pip install --python "{sys.executable}" {package}',
            "pip": f"{_as_program(sys.executable)} -m pip install {package}",
        }[self.tool]

    def path_advice(self) -> str:
        """Say how to put the command on PATH."""
        if command := _PATH_COMMANDS.get(self.tool):
            return f"Run `{command}`, and start the host from a new terminal."
        if self.tool in ("install.sh", "install_windows.py"):
            return "Add ~/.local/bin to PATH in your shell's profile."
        import sysconfig

        return f"Add {sysconfig.get_path('scripts')} to PATH, or install AgentPost with uv or pipx."


def installer() -> Installer:
    found = next(iter(distributions(name="agentpost")), None)
    origin = json.loads((found and found.read_text("direct_url.json")) or "{}")
    source = quote(origin.get("url", "git+URL"), safe="%/:@+=,[]")  # No shell then reads anything into it.
    if "vcs_info" in origin:
        revision = origin["vcs_info"].get("requested_revision")
        source = f"{origin['vcs_info']['vcs']}+{source}" + (f"@{quote(revision)}" if revision else "")
    is_by_uv = ((found and found.read_text("INSTALLER")) or "").strip() == "uv"
    return Installer(_tool(is_by_uv), source, origin.get("dir_info", {}).get("editable", False))


def _tool(is_by_uv: bool) -> Tool:
    if Path(sys.prefix, "uv-receipt.toml").exists():
        return "uv tool"
    if Path(sys.prefix, "pipx_metadata.json").exists():
        return "pipx"
    if is_replaced_by_upgrades():
        return "install_windows.py" if USES_POWERSHELL else "install.sh"
    return "uv pip" if is_by_uv else "pip"


def _as_program(path: str) -> str:
    """PowerShell takes a quoted first word for a string, unless `&` comes before it."""
    if " " not in path:
        return path
    return f'& "{path}"' if USES_POWERSHELL else f'"{path}"'

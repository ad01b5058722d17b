"""The shell in which coding agents run their commands."""

import re
import sys

USES_POWERSHELL = sys.platform == "win32"
"""Whether a host's shell is PowerShell, unless the host says which it is."""


def native_path(typed: str) -> str:
    """Return a path from a shell command as this system and Git know it. Git Bash writes `C:/` as `/c/`."""
    if sys.platform == "win32":
        return re.sub(r"^/([a-zA-Z])(?:/|$)", lambda drive: f"{drive[1].upper()}:/", typed).replace("\\", "/")
    return typed


def for_sh(path: str) -> str:
    """Return a path as `sh` knows it. In Git Bash's PATH, the colon of a drive would end the folder."""
    if sys.platform == "win32":
        return re.sub(r"^([a-zA-Z]):", r"/\1", path.replace("\\", "/"))
    return path

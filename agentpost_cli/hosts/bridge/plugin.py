"""What the hosts share whose JavaScript plugin talks to the bridge."""

import re
from pathlib import Path

from ..processes import HostFailed, run


def client() -> str:
    """The text of `bridge.mjs`, which is installed beside each plugin."""
    return Path(__file__).with_name("bridge.mjs").read_text(encoding="utf-8")


def version_of(program: str) -> tuple[int, ...]:
    """Return nothing if the program is missing, or names no version."""
    try:
        found = re.search(r"(\d+)\.(\d+)\.(\d+)", run(program, "--version"))
    except HostFailed:
        return ()
    return tuple(map(int, found.groups())) if found else ()

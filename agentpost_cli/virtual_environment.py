"""The environment that this process imports from, which our installers delete once no process needs it."""

import os
import sys
from contextlib import suppress


def is_replaced_by_upgrades() -> bool:
    """Say whether install.sh or install_windows.py made this environment."""
    return os.path.dirname(sys.prefix).endswith(os.sep + os.path.join("agentpost", "environments"))


def hold_environment() -> None:
    """Mark it as in use until this process ends. On macOS, `ps` does not show which environment it uses."""
    if is_replaced_by_upgrades():
        from agentpost.system import hold_until_exit

        with suppress(OSError):  # A command must still run where it cannot lock.
            hold_until_exit(f"{sys.prefix}/in-use")

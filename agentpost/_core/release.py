"""Keep a running process from mixing two releases.

Modules are imported when they are first needed, and `pip install` may have replaced them by then.
"""

import os
import sys
from contextlib import suppress

import agentpost
from agentpost._core.errors import Outdated

_OWN_MODULES = ("agentpost.", "agentpost_cli.")


class _ReplacementCheck:
    """An import finder that finds nothing, and refuses our modules once another release lies on the disk."""

    def __init__(self) -> None:
        self._modified = _modification_time()

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name.startswith(_OWN_MODULES) and (modified := _modification_time()) != self._modified:
            if not _is_still_installed():
                raise Outdated(
                    f"AgentPost {agentpost.__version__} was replaced while this process ran. "
                    "Start it again. No mail is lost."
                )
            self._modified = modified


def refuse_other_releases() -> None:
    sys.meta_path.insert(0, _ReplacementCheck())


def _modification_time() -> int | None:
    with suppress(OSError):  # It is missing halfway through an install, and in a zipped application.
        return os.stat(agentpost.__file__).st_ctime_ns
    return None


def _is_still_installed() -> bool:
    with suppress(OSError), open(agentpost.__file__, "rb") as source:
        return f'__version__ = "{agentpost.__version__}"'.encode() in source.read()
    return False

"""Keep a running process from mixing two releases.

Modules are imported when they are first needed, and `pip install` may have replaced them by then.
"""

import os
import sys
from contextlib import suppress
from importlib.machinery import PathFinder

from agentpost._core.errors import Outdated

_PACKAGE = sys.modules["agentpost"]
_VERSION, _VERSION_FILE = _PACKAGE.__version__, str(_PACKAGE.__file__)
_OWN_MODULES = ("agentpost.", "agentpost_cli.")


class _ReplacementCheck:
    """An import finder that finds nothing, and refuses our modules once another release lies on the disk."""

    def __init__(self) -> None:
        self._signature = _file_signature()

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name.startswith(_OWN_MODULES) and (signature := _file_signature()) != self._signature:
            if not _is_still_installed():
                raise Outdated(
                    f"AgentPost {_VERSION} was replaced while this process ran. "
                    "Start it again. No mail is lost."
                )
            self._signature = signature


def refuse_other_releases() -> None:
    """Only imports from the disk are checked. A finder that kept this release's source comes first."""
    finders: list[object] = [*sys.meta_path]
    sys.meta_path.insert(finders.index(PathFinder) if PathFinder in finders else 0, _ReplacementCheck())


def _file_signature() -> tuple[int, int, int] | None:
    with suppress(OSError):  # It is missing halfway through an install, and in a zipped application.
        status = os.stat(_VERSION_FILE)
        return status.st_ino, status.st_mtime_ns, status.st_ctime_ns
    return None


def _is_still_installed() -> bool:
    with suppress(OSError), open(_VERSION_FILE, "rb") as source:
        return f'__version__ = "{_VERSION}"'.encode() in source.read()
    return False

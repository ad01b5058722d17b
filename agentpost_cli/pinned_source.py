"""Keep a long-running command on the version that it started with.

uv, pipx and pip upgrade a package in place. AgentPost imports most modules only when they are first
needed, so a monitor or a server would go on with a mix of two versions. Importing everything at the
start would take half a second, so this only reads the source, which takes milliseconds.
"""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from typing import Any

_PACKAGES = ("agentpost", "agentpost_cli")


class _PinnedLoader(SourceFileLoader):
    def __init__(self, name: str, path: str, source: bytes, modified: float) -> None:
        super().__init__(name, path)
        self._source, self._modified = source, modified

    def get_data(self, path: str) -> bytes:
        return self._source if path == self.path else super().get_data(path)

    def path_stats(self, path: str) -> Mapping[str, float]:
        """Python checks bytecode against these, and so passes over that of another version."""
        return {"mtime": self._modified, "size": len(self._source)}

    def set_data(self, path: str, data: Any, **options: Any) -> None:
        """Writing bytecode makes its folders, which would be in the way of an installer that is at work."""
        with suppress(OSError):
            if os.stat(self.path).st_mtime == self._modified:
                super().set_data(path, data, **options)


class _PinnedFinder:
    def __init__(self) -> None:
        self._loaders: dict[str, _PinnedLoader] = {}

    def read_package(self, package: str, folder: str) -> None:
        for entry in list(os.scandir(folder)):
            stem, ending = os.path.splitext(entry.name)
            if entry.is_dir() and stem != "__pycache__":
                self.read_package(f"{package}.{stem}", entry.path)
            elif ending == ".py" and stem.isidentifier():
                name = package if stem == "__init__" else f"{package}.{stem}"
                with open(entry.path, "rb", buffering=0) as file:
                    self._loaders[name] = _PinnedLoader(name, entry.path, file.read(), entry.stat().st_mtime)

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        loader = self._loaders.get(name)
        return spec_from_file_location(name, loader.path, loader=loader) if loader else None


def pin_source() -> None:
    finder, site = _PinnedFinder(), os.path.dirname(os.path.dirname(__file__))
    for package in _PACKAGES:
        finder.read_package(package, os.path.join(site, package))
    sys.meta_path.insert(0, finder)

"""The hub's own files, in ROOT/hub. The server and the commands share them, so each change takes a lock."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from agentpost import StorageFailed
from agentpost.files import reading, replace
from agentpost.system import taking_turns

Table = dict[str, Any]


def digest(secret: str) -> str:
    """Hash a secret of 256 random bits, which needs neither salt nor stretching."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Vault:
    """One JSON table, owner-only and replaced atomically."""

    def __init__(self, root: Path, name: str) -> None:
        self._path = root / "hub" / f"{name}.json"
        self._last: tuple[bytes, Table] = b"{}", {}

    def read(self) -> Mapping[str, Any]:
        # The bytes are read each time, so that a revocation by another process counts at once.
        try:
            with reading(str(self._path)) as file:
                data, (last_data, table) = file.readall(), self._last
            if data != last_data:
                table = json.loads(data)
        except FileNotFoundError:
            return {}
        except (OSError, ValueError) as error:
            raise self._unreadable(error) from error
        if not isinstance(table, dict):
            raise self._unreadable("it holds no table")
        self._last = data, table
        return table

    @contextmanager
    def changing(self, *, afresh: bool = False) -> Iterator[Table]:
        """Yield the table, and save it unless the block raises. `afresh` starts from an empty one."""
        try:
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            with taking_turns(self._path.parent):
                table = {} if afresh else dict(self.read())
                yield table
                replace(str(self._path), json.dumps(table, indent=1).encode())
        except OSError as error:
            raise StorageFailed(f"Cannot write {self._path}: {error}. Check its disk and owner.") from error

    def _unreadable(self, cause: object) -> StorageFailed:
        return StorageFailed(f"Cannot read {self._path}: {cause}. Restore it, or delete it to start over.")

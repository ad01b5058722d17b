"""Changes to files that belong to the user: all of them or none, and nothing else disturbed."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from agentpost import InvalidInput, StorageFailed
from agentpost.files import replace

from . import json_text

Changes = dict[Path, str | None]
"""The new text of each file, or None to remove it."""

Table = dict[str, Any]


class Settings:
    """A host's settings file. Edit `data`, then ask for the `changes()`. This class reads JSON."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            text = (_contents(path) or b"").decode()
            self._bom = "\ufeff" if text.startswith("\ufeff") else ""
            self._text = text.removeprefix(self._bom)
            self.data = self._parse(self._text)
        except ValueError as error:
            raise self._refusal(f"does not parse: {error}") from error
        if not isinstance(self.data, dict):
            raise self._refusal("does not hold an object")

    def put(self, *keys: str, value: Any) -> None:
        """Set the value at these keys, making the tables that are missing."""
        *above, last = keys
        table = self.find(*above)
        if table is None:  # Made whole: tomlkit can lose what is put into a table that it has just added.
            self.put(*above, value={last: value})
        elif self._checked(table, dict, ".".join(above)).get(last) != value:
            table[last] = value

    def find(self, *keys: str) -> Any:
        """The value at these keys, or None."""
        value: Any = self.data
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def entries(self, *keys: str) -> list[Any]:
        """The list at these keys, or a new empty one."""
        found = self.find(*keys)
        return [] if found is None else list(self._checked(found, list, keys[-1]))

    def add(self, *keys: str, entries: list[Any]) -> None:
        """Append what the list at these keys lacks."""
        if missing := [entry for entry in entries if entry not in self.entries(*keys)]:
            if self.find(*keys) is None:
                self.put(*keys, value=missing)
            else:
                self.find(*keys).extend(missing)

    def discard(self, *keys: str, entries: list[Any]) -> None:
        """Take these entries out of a list, and the list too if nothing else was in it."""
        for entry in entries:
            if entry in self.entries(*keys):
                self.find(*keys).remove(entry)
                if not self.find(*keys):
                    self.remove(*keys)

    def remove(self, *keys: str) -> None:
        """Delete a key, and each table above it that held nothing else."""
        if keys and self.find(*keys) is not None:
            table = self.find(*keys[:-1])
            del table[keys[-1]]
            if not table:
                self.remove(*keys[:-1])

    def changes(self) -> Changes:
        return {} if self.data == self._parse(self._text) else {self.path: self._bom + self._render()}

    def _parse(self, text: str) -> Table:
        return json.loads(text) if text.strip() else {}

    def _render(self) -> str:
        return json_text.edited(self._text, self.data)

    def _checked(self, value: Any, kind: type, key: str) -> Any:
        if not isinstance(value, kind):
            raise self._refusal(f"has a `{key}` that is not a {'list' if kind is list else 'table'}")
        return value

    def _refusal(self, problem: str) -> InvalidInput:
        return InvalidInput(f"{self.path} {problem}. It was left untouched: mend it, then try again.")


class CommentedSettings(Settings):
    """JSON that may have comments and trailing commas."""

    def _parse(self, text: str) -> Table:
        table: Table = json_text.parse(text)
        return table


def deciding(layers: Sequence[Settings], *keys: str) -> Settings | None:
    """The nearest settings that set this key."""
    return next((layer for layer in layers if layer.find(*keys) is not None), None)


def to_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def outstanding(changes: Changes) -> Changes:
    """Those changes that are not on disk yet."""
    return {path: text for path, text in changes.items() if _contents(path) != _encoded(text)}


@contextmanager
def applied(changes: Changes) -> Iterator[None]:
    """Make the changes, and undo them if one of them, or the block, fails."""
    with ExitStack() as undo:
        for path, text in changes.items():
            before = _contents(path)
            _replace(path, _encoded(text))
            # A link that led nowhere is the user's. Only the file that was made at its end is ours.
            undo.callback(_replace, path.resolve() if path.is_symlink() else path, before)
        yield
        undo.pop_all()


def _encoded(text: str | None) -> bytes | None:
    return None if text is None else text.encode()


def _contents(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise StorageFailed(f"Cannot read {path}: {error.strerror}. Check its permissions.") from error


def _replace(path: Path, contents: bytes | None) -> None:
    try:
        if contents is None:
            _remove(path)
        else:
            _write(path.resolve(), contents)  # Settings are often a link into a dotfiles repository.
    except OSError as error:
        raise StorageFailed(
            f"Cannot write {path}: {error.strerror}. Check its permissions and the free space, "
            "and run this in your own terminal, outside any sandbox."
        ) from error


def _write(path: Path, contents: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    mode = path.stat().st_mode if path.exists() else 0o600
    replace(str(path), contents)
    path.chmod(mode)


def _remove(path: Path) -> None:
    """Remove a file, and those folders above it that are ours and now empty."""
    path.unlink(missing_ok=True)
    with suppress(OSError):
        for folder in path.parents:
            if folder == Path.home() or "agentpost" not in folder.parts[-4:]:
                break
            folder.rmdir()

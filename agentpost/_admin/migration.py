"""Adopt an office that AgentPost 1.x wrote, in place.

The originals are linked into a backup first, and everything is converted from there. `config.toml` changes
last, so until then the office is refused by other commands, and a run that crashed can simply be repeated.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import attrs

from agentpost._admin.letters_1x import decode_1x_letter
from agentpost._admin.reports import Migration
from agentpost._core.checks import check_list, check_name
from agentpost._core.errors import InvalidInput
from agentpost._core.letters import Letter
from agentpost._core.profiles import Profile
from agentpost._core.settings import FORMAT, Settings
from agentpost._store import files, system
from agentpost._store.arrival_log import arrival_records
from agentpost._store.letter_format import encode_letter
from agentpost._store.mail_folder import READ, SENT, UNREAD, MailFolder
from agentpost._store.store import Store
from agentpost._store.system import privacy
from agentpost._store.toml_files import TomlFile

Progress = Callable[[int, int], object]

_SHELVES = (UNREAD, READ, SENT)
_is_old_name = re.compile(r"\d+--\w+\.md").fullmatch


class _Copy(NamedTuple):
    file_name: str
    """It begins with the time of delivery, so these sort in order of arrival."""
    box: MailFolder
    shelf: str


def migrate(store: Store, progress: Progress) -> Migration:
    if not _is_1x(store):
        store.settings()
        return Migration(0, 0, None)
    with store.registry.locked():
        return _Migrator(store, progress).run() if _is_1x(store) else Migration(0, 0, None)


def _is_1x(store: Store) -> bool:
    config = _table(store.config.path)
    return "format" not in config and config.get("version") == 1


def _table(path: str) -> dict[str, Any]:
    return TomlFile(path, dict).load() or {}


def _without_unknown(table: dict[str, Any], kind: type[attrs.AttrsInstance]) -> dict[str, None]:
    """Return the changes that remove the keys which only 1.x knew. The backup keeps them."""
    return dict.fromkeys(table.keys() - attrs.fields_dict(kind).keys())


class _Migrator:
    def __init__(self, store: Store, progress: Progress) -> None:
        self._store, self._progress = store, progress
        self._backup = system.native(f"{store.root}/backup-1x")
        self._skipped: list[str] = []

    def run(self) -> Migration:
        store, config = self._store, _table(self._store.config.path)
        Settings(connection_mode=config.get("connection_mode", "auto"))
        groups = {name: check_list(members, "members") for name, members in config.get("groups", {}).items()}
        agents = os.path.dirname(store.registry.folder("-"))
        for name in files.names_in(agents):
            if files.exists(f"{agents}/{name}/profile.toml"):
                check_name(name, f"agent name (rename the folder {agents}/{name})")

        self._back_up()
        copies = sorted(self._copies(), key=lambda copy: copy.file_name)
        letters = self._convert(copies)
        for box in store.boxes():
            self._convert_profile(box)
        if groups:
            store.registry.save_groups(groups)
        store.threads.rebuild()
        self._tighten_permissions()
        store.config.update({**_without_unknown(config, Settings), "format": FORMAT})
        skipped = tuple(map(system.native, self._skipped))
        return Migration(len(store.registry.names()), letters, self._backup, skipped)

    def _back_up(self) -> None:
        files.make_folder(self._backup)
        for folder, subfolders, names in system.walk(self._store.root):
            if folder == self._store.root:
                subfolders[:] = [name for name in subfolders if name not in ("backup-1x", "threads")]
            target = self._in_backup(folder)
            files.make_folder(target)
            for name in names:
                is_letter = os.path.basename(folder) in _SHELVES
                if _is_old_name(name) or not (is_letter or name.startswith(".") or name.endswith(".log")):
                    with suppress(FileExistsError):
                        system.link(f"{folder}/{name}", f"{target}/{name}", follow_symlinks=False)
            files.sync_folder(target)

    def _copies(self) -> Iterator[_Copy]:
        for box in self._store.boxes():
            box.create()
            names = {shelf: files.names_in(self._in_backup(f"{box.folder}/{shelf}")) for shelf in _SHELVES}
            # A letter is on both shelves of the backup if 1.x claimed it after a run that crashed.
            names[UNREAD] = list(set(names[UNREAD]) - set(names[READ]))
            yield from (_Copy(name, box, shelf) for shelf in _SHELVES for name in names[shelf])

    def _convert(self, copies: list[_Copy]) -> int:
        first_of: dict[str, str] = {}
        arrival_logs: dict[str, list[str]] = {}
        converted = []
        for number, copy in enumerate(copies, start=1):
            old_path = f"{copy.box.folder}/{copy.shelf}/{copy.file_name}"
            try:
                letter = decode_1x_letter(files.read(self._in_backup(old_path)))
            except InvalidInput:
                self._skipped.append(old_path)
            else:
                self._write(copy, _threaded(letter, first_of))
                records = arrival_logs.setdefault(copy.box.log_of(copy.shelf).path, [])
                records += [f"{record}\n" for record in arrival_records(letter)]
                converted.append(copy)
            self._progress(number, len(copies))
        for path, records in arrival_logs.items():
            files.replace(path, "".join(records).encode())
        self._sync_shelves()
        for copy in converted:
            for shelf in (SENT,) if copy.shelf == SENT else (UNREAD, READ):
                files.remove(f"{copy.box.folder}/{shelf}/{copy.file_name}")
        self._sync_shelves()
        return len(first_of)

    def _write(self, copy: _Copy, letter: Letter) -> None:
        path = copy.box.path(copy.shelf, letter.token)
        with files.staged(f"{copy.box.folder}/migrating", encode_letter(letter)) as temporary:
            system.rename(temporary, path)
        if copy.shelf == READ:
            files.remove(copy.box.path(UNREAD, letter.token))

    def _convert_profile(self, box: MailFolder) -> None:
        profile = TomlFile(f"{box.folder}/profile.toml", dict)
        try:
            if changes := _without_unknown(profile.load() or {}, Profile):
                profile.update(changes)
        except InvalidInput:
            self._skipped.append(profile.path)

    def _tighten_permissions(self) -> None:
        for folder, _, names in system.walk(self._store.root):
            privacy.keep_private(folder)
            for path in (f"{folder}/{name}" for name in names):
                if not os.path.islink(path):
                    privacy.keep_private(path, read_only=os.path.basename(folder) in _SHELVES)

    def _sync_shelves(self) -> None:
        for box in self._store.boxes():
            for shelf in _SHELVES:
                box.sync(shelf)

    def _in_backup(self, path: str) -> str:
        return self._backup + path.removeprefix(self._store.root)


def _threaded(letter: Letter, first_of: dict[str, str]) -> Letter:
    """1.x names only a letter's parent, which arrived before it."""
    parent = letter.in_reply_to
    first = first_of.get(parent, parent) if parent else None
    first_of[letter.message_id] = first or letter.message_id
    return attrs.evolve(letter, first_in_thread=first)

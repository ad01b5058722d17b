"""Who is registered: profiles, groups, and the small facts that are kept beside a profile."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any

import attrs

from agentpost._core.checks import check_list, is_name
from agentpost._core.errors import AgentPostError, InvalidInput
from agentpost._core.names import OPERATOR_NAME, label_of, names_for, needs_spelling
from agentpost._core.times import now
from agentpost._store import files, system
from agentpost._store.toml_files import TomlFile, known_fields, warn_of_damage

if TYPE_CHECKING:
    from agentpost._core.profiles import Profile

Groups = dict[str, tuple[str, ...]]


class Registry:
    """Reads need no lock. Whoever changes something does so inside `locked`."""

    def __init__(self, root: str) -> None:
        self._lock_path = f"{root}/.lock"
        self._agents = f"{root}/agents"
        self._removed = f"{root}/removed"
        self._revision_path = f"{root}/.revision"
        self._groups = TomlFile(f"{root}/groups.toml", _build_groups)
        self._profiles: dict[str, TomlFile[Profile]] = {}
        self.has_met_damage = False
        """Whether this process has taken any profile for a bare name."""

    def locked(self) -> AbstractContextManager[int]:
        return files.locked(self._lock_path)

    def folder(self, name: str) -> str:
        return f"{self._agents}/{name}"

    def folder_names(self) -> list[str]:
        return sorted(filter(is_name, files.names_in(self._agents)))

    def make_folder(self, name: str) -> None:
        files.make_folder(self._agents)
        files.make_folder(self.folder(name))

    def is_used(self, name: str) -> bool:
        """A registration that was cut short may have left an empty folder, which is nobody's."""
        try:
            return any(not each.startswith(".") for each in files.names_in(self.folder(name)))
        except NotADirectoryError:
            return True

    def has(self, name: str) -> bool:
        try:
            return bool(is_name(name)) and not files.is_missing(f"{self._agents}/{name}/profile.toml")
        except NotADirectoryError:
            return False

    def names(self) -> list[str]:
        """Return the registered agents, of whom the operator is none."""
        return [name for name in self.folder_names() if name != OPERATOR_NAME and self.has(name)]

    def is_humans(self, name: str) -> bool:
        """Say whether only the human may act as this name."""
        return name == OPERATOR_NAME or (bool(is_name(name)) and files.exists(f"{self._agents}/{name}/human"))

    def derived_from(self, text: str) -> str | None:
        """Return the agent that was registered as this text, which is no name itself."""
        for name in names_for(text) if needs_spelling(text) else ():
            if self.has(name) and self.fact(name, "registered-as") == label_of(text):
                return name
        return None

    def profile(self, name: str) -> "Profile | None":
        """Return None for an unknown agent. A damaged profile raises."""
        return self._document(name).load() if is_name(name) else None

    def profile_or_bare(self, name: str) -> "Profile | None":
        """Like `profile`, but a damaged one warns and counts as a bare name, so that mail goes on."""
        try:
            return self.profile(name)
        except NotADirectoryError:
            return None
        except (AgentPostError, PermissionError, IsADirectoryError) as error:
            self.has_met_damage = True
            remedy = f"Until then {name} is known by its name only, and in this office only."
            warn_of_damage(self._document(name).path, f"{error} {remedy}")
            return _build_profile(name, "", {"private": True})

    def profiles(self) -> "list[Profile]":
        names = (name for name in self.folder_names() if name != OPERATOR_NAME)
        return [profile for name in names if (profile := self.profile_or_bare(name))]

    def revision(self) -> bytes:
        """Return something that changes whenever the library changes a profile."""
        return files.read(self._revision_path)

    def save(self, name: str, changes: Mapping[str, Any]) -> "Profile":
        """Change these fields. A file that is not even TOML is set aside, and the profile starts afresh."""
        document = self._document(name)
        try:
            table = TomlFile(document.path, dict).load() or {}
        except InvalidInput as problem:
            system.rename(document.path, f"{document.path}.damaged")
            warn_of_damage(document.path, f"{problem} It is kept as profile.toml.damaged, and begun afresh.")
            table = {}
        profile = _build_profile(name, document.path, {**table, **changes, "name": name})
        self.make_folder(name)
        fields = attrs.asdict(profile)
        if "project_roots" not in changes and (foreign := _foreign_roots(table)):
            fields["project_roots"] = (*foreign, *profile.project_roots)
        document.update(fields)
        self._revise()
        return profile

    def add_operator(self) -> None:
        """This needs no lock, because whoever does it at the same time writes the same."""
        self.make_folder(OPERATOR_NAME)
        profile = b'display_name = "Operator"\nsummary = "The human in charge of this office."\n'
        files.replace(self._document(OPERATOR_NAME).path, profile)

    def remove(self, name: str) -> None:
        self.record_removal(name)
        for fact in ("token", "note", "human", "profile.toml", ".profile.toml.parsed"):
            files.remove(f"{self.folder(name)}/{fact}")
        files.sync_folder(self.folder(name))
        self._revise()

    def record_removal(self, name: str) -> None:
        files.replace(f"{self._removed}/{name}", now().isoformat().encode())

    def removed_at(self, name: str) -> datetime | None:
        """Return when an agent of this name was last removed. What is older was not meant for the next."""
        with suppress(ValueError):
            return datetime.fromisoformat(files.read(f"{self._removed}/{name}").decode())
        return None

    def groups(self) -> Groups:
        return self._groups.load() or {}

    def save_groups(self, changes: Mapping[str, tuple[str, ...] | None]) -> None:
        self._groups.update(changes)

    def fact(self, name: str, fact: str) -> str:
        """Return an agent's `token` hash, its `note`, its joined `folders`, or its `registered-as` text."""
        return files.read(f"{self._agents}/{name}/{fact}").decode(errors="replace")

    def save_fact(self, name: str, fact: str, text: str) -> None:
        files.replace(f"{self._agents}/{name}/{fact}", text.encode(errors="replace"))

    def _revise(self) -> None:
        files.replace(self._revision_path, os.urandom(8).hex().encode(), durable=False)

    def _document(self, name: str) -> "TomlFile[Profile]":
        if name not in self._profiles:
            path = f"{self._agents}/{name}/profile.toml"
            self._profiles[name] = TomlFile(path, partial(_build_profile, name, path))
        return self._profiles[name]


def _build_profile(name: str, path: str, table: dict[str, Any]) -> "Profile":
    from agentpost._core.profiles import Profile  # Hooks and readers only ask whether an agent exists.

    if not table:
        raise InvalidInput("it is empty. Restore it.")
    table.pop("cli_hint", None)  # The `migrate` of 2.0.0 left this key of 1.x in profiles.
    profile = Profile(**{**known_fields(table, Profile, path), "name": name})
    roots = _typed_roots(table)
    if foreign := _foreign_roots(table):
        roots = [root for root in roots if root not in foreign]
        profile = attrs.evolve(profile, project_roots=tuple(roots))
    if any(root[:1] not in "/~" and not os.path.isabs(root) for root in roots):
        raise InvalidInput("a project root is relative, so it would move with each reader. Write it in full.")
    return profile


def _typed_roots(table: dict[str, Any]) -> list[str]:
    typed = table.get("project_roots", ())
    return [root.strip() for root in ([typed] if isinstance(typed, str) else typed)]


def _foreign_roots(table: dict[str, Any]) -> list[str]:
    """A drive's folder means nothing in an office that was moved off Windows, until it is moved back."""
    from agentpost._core.path_styles import is_windows_path

    return [root for root in _typed_roots(table) if is_windows_path(root) and not os.path.isabs(root)]


def _build_groups(table: dict[str, Any]) -> Groups:
    return {
        group: tuple(name.lower() for name in check_list(members, f"members of {group!r}"))
        for group, members in table.items()
    }

"""An office on disk: its root, its format and settings, and the way to each of its parts."""

import errno
import os
import re
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from functools import lru_cache
from typing import Any

import attrs

from agentpost._core.checks import is_name, suggestion
from agentpost._core.errors import AgentPostError, InvalidInput, Outdated, UnknownAgent
from agentpost._core.ids import looks_like_id
from agentpost._core.letters import Envelope
from agentpost._core.names import OPERATOR_NAME, is_remote, split_address
from agentpost._core.settings import FORMAT, Settings
from agentpost._core.times import now
from agentpost._store import arrivals, files, system
from agentpost._store.joined_hubs import hub_url
from agentpost._store.light_files import DEFAULT_ROOT, chosen_root
from agentpost._store.mail_folder import ANYWHERE, SENT, MailFolder
from agentpost._store.outbox import Outbox
from agentpost._store.registry import Registry
from agentpost._store.thread_index import Threads
from agentpost._store.toml_files import MalformedFile, TomlFile, UnclearFormat, known_fields

Root = str | os.PathLike[str] | None

_READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)


class Store:
    def __init__(self, root: str) -> None:
        self.root = root
        self.registry = Registry(root)
        self.threads = Threads(root, self.boxes)
        self.outbox = Outbox(root, self.box, self.threads)
        self.config = TomlFile(f"{root}/config.toml", self._build_settings)
        self._boxes: dict[str, MailFolder] = {}
        self._has_older_format = False

    def box(self, name: str) -> MailFolder:
        """Return an agent's mail. For `name@office` that is the spool of mail bound for its office."""
        if name not in self._boxes:
            agent, office = split_address(name)
            if agent and is_remote(name):
                return self.box(f"@{office}")
            folder = f"{self.root}/offices/{office}" if is_remote(name) else self.registry.folder(name)
            self._boxes[name] = MailFolder(
                name, folder, self.outbox.folder, self.threads.enter, arrivals.restore_log
            )
        return self._boxes[name]

    def boxes(self) -> list[MailFolder]:
        """Return the mail of every agent, also of those whose profile was removed."""
        return [self.box(name) for name in self.registry.folder_names()]

    def spools(self) -> list[MailFolder]:
        """Return the mail that is bound for other offices."""
        return [
            self.box(f"@{office}") for office in files.names_in(f"{self.root}/offices") if is_name(office)
        ]

    def sent(self, name: str, token: str) -> Envelope | None:
        """Return a letter that an agent sent, even if its own copy is still in the outbox."""
        envelope = self.outbox.committed(token) or self.box(name).envelope(token, (SENT,))
        return envelope if envelope and envelope.sender == name else None

    def was_deleted_with(self, name: str, letter: Envelope) -> bool:
        """Say whether the agent that had this letter was removed with its mail. Another may have its name."""
        removed = self.registry.removed_at(name)
        is_earlier = removed is not None and letter.date <= removed
        return is_earlier and not self.box(name).shelf_with(letter.token, ANYWHERE)

    def exists(self) -> bool:
        return files.exists(self.config.path)

    def has_board(self) -> bool:
        """Say whether tasks or locks were ever used, without importing the code that reads them."""
        return files.exists(f"{self.root}/tasks")

    def settings(self) -> Settings:
        """Return the settings. Every call starts here, so an unknown format is refused untouched."""
        settings = self.config.load()
        if self._has_older_format:
            self._raise_format()
        if settings is None and self.registry.folder_names() and not self.exists():
            raise UnclearFormat(
                f"{self.root} holds agents but no config.toml, so its format is unknown. Restore that file, "
                f"or write `format = {FORMAT}` in it if this version made the office."
            )
        return settings or Settings()

    def require_not_outdated(self) -> None:
        """A resident process calls this each second, so that it makes way for a later release at once."""
        with suppress(UnclearFormat, MalformedFile):  # Whatever needs the settings reports these.
            self.config.load()

    def has_mailbox(self, name: str) -> bool:
        """Say whether a name is an agent's or the operator's, whose mailbox is made on first use."""
        if self.registry.has(name):
            return True
        if name != OPERATOR_NAME or not self.exists():
            return False
        with suppress(PermissionError):  # An office that is read-only can still be read.
            self.registry.add_operator()
            self.box(name).create()
        return True

    def require(self, name: str, *, may_be_new: bool = True) -> str:
        """Return a registered agent's name. No agent's mailbox is made as a side effect."""
        self.settings()
        if isinstance(name, str) and self.has_mailbox(normal := name.strip().lower()):
            return normal
        if known := self.registry.derived_from(name):
            return known
        if looks_like_id(str(name)):
            raise UnknownAgent(
                f"{name!r:.80} is a message id, not an agent. The forms are `agentpost read [AGENT] ID` "
                "and `agentpost next [AGENT] --message-id ID`."
            )
        advice = " If you meant a new agent, run `agentpost profile-register NAME`." if may_be_new else ""
        raise UnknownAgent(
            f"No agent is registered as {name!r:.80} in {self.root}."
            f"{suggestion(str(name), self.registry.names())} Check the name.{advice}"
        )

    def create(self) -> None:
        """Make the office, unless it is there."""
        self.settings()
        if self.exists():
            return
        os.makedirs(os.path.dirname(self.root), exist_ok=True)
        files.make_folder(self.root)
        if not files.names_in(self.root):
            from agentpost._store.system import privacy

            privacy.keep_private(self.root)
        with self.registry.locked():
            if not self.exists():
                self.config.update({"format": FORMAT})
        self.threads.ensure_whole()

    def changing_registry(self) -> AbstractContextManager[object]:
        """Make the office if need be, and lock its settings, profiles and groups against other changes."""
        self.create()
        return self.registry.locked()

    def configure(self, changes: Mapping[str, Any]) -> Settings:
        checked = attrs.evolve(self.settings(), **changes)
        with self.changing_registry():
            self.config.update({key: getattr(checked, key) for key in changes})
        return self.settings()

    def audit(self, refusal: AgentPostError, *details: str) -> None:
        """Note a refusal. The log keeps its newest 128 to 256 KiB."""
        path = f"{self.root}/audit.log"
        line = "\t".join([now().isoformat(timespec="seconds"), refusal.code, *details])
        with suppress(OSError):  # The refusal itself matters more than its record.
            files.append(path, f"{line}\n".encode(errors="replace"))
            if files.size(path) > 128 * 1024:
                system.rename(path, f"{path}.1")

    def _build_settings(self, table: dict[str, Any]) -> Settings:
        found = table.pop("format", None)
        if found is None and "version" in table:
            raise UnclearFormat("this office was written by AgentPost 1.x. Run `agentpost migrate`.")
        if found is None:
            raise UnclearFormat(
                f"it names no format. Restore it, or write `format = {FORMAT}` at its top if this version "
                "made the office."
            )
        if type(found) is not int or found < 1:
            raise UnclearFormat(
                f"its format is {found!r}, which no release has written. Write `format = {FORMAT}`."
            )
        if found > FORMAT:
            raise Outdated(
                f"this office has format {found}, and this version opens {FORMAT}. "
                "Upgrade AgentPost, and start this process again."
            )
        settings = Settings(**known_fields(table, Settings, self.config.path))
        self._has_older_format = found < FORMAT
        return settings

    def _raise_format(self) -> None:
        """Shut earlier releases out, before anything is stored that they would misread or overwrite.

        Their records need no conversion, so an office that is read-only is read as it is.
        """
        try:
            with self.registry.locked():
                self.config.load()
                if self._has_older_format:
                    self.config.update({"format": FORMAT})
                    self._unseat_watchers()
        except OSError as error:
            if error.errno not in _READ_ONLY:
                raise
        self._has_older_format = False

    def _unseat_watchers(self) -> None:
        """A watcher that has lost its lock reads the format again, and leaves its mailbox to a new one."""
        for host in files.names_in(f"{self.root}/sessions"):
            with suppress(NotADirectoryError):
                folder = f"{self.root}/sessions/{host}/watchers"
                for name in files.names_in(folder):
                    files.remove(f"{folder}/{name}")


def locate_store(root: Root) -> Store:
    """Return the store at `root`, else at `AGENTPOST_ROOT`, else at `~/.agentpost`, without a look at it."""
    if root == "":  # As a script's unset variable gives. It must not mean the user's own office.
        raise InvalidInput("The root is blank. Name the office's folder, or leave it out for the default.")
    if hub_url(root):
        raise InvalidInput(
            "This needs the office's folder, but the office here is a hub. Do it on the hub's machine, "
            "or name a folder as the root."
        )
    chosen = chosen_root(root)
    if is_url(chosen):  # It is not shown, because it may hold a password.
        source = "The root" if root else "AGENTPOST_ROOT"
        raise InvalidInput(f"{source} is a URL, but no hub's. Name a folder, or give https://HOST as text.")
    path = os.path.normpath(absolute_path(chosen))
    if not root and chosen != DEFAULT_ROOT and not os.path.isabs(os.path.expanduser(chosen)):
        raise InvalidInput(
            f"AGENTPOST_ROOT is the relative path {chosen!r:.200}, so each working folder would have its own "
            f"office. Write it in full, such as {path}. A hub's URL starts with https:// or http://."
        )
    return _store_at(path)


def is_url(root: str) -> bool:
    """One slash is enough, because `Path` makes one of two."""
    return ":" in root and re.match(r"\s*[A-Za-z][A-Za-z0-9+.-]+:/", root.replace(os.sep, "/")) is not None


def absolute_path(path: str | os.PathLike[str]) -> str:
    """Expand `~`, and start a relative path at the working folder. Links and `..` stay as they are."""
    expanded = os.path.expanduser(path)
    try:
        return os.path.join(os.path.abspath(os.sep) if os.path.isabs(expanded) else os.getcwd(), expanded)
    except FileNotFoundError:
        raise InvalidInput("The working folder no longer exists. Change to one that does.") from None


@files.reports_storage_failure
def open_store(root: Root) -> Store:
    store = locate_store(root)
    store.settings()
    return store


# Objects on one root share a store, so that a short-lived channel finds the profiles already read.
_store_at = lru_cache(maxsize=16)(Store)

"""The office as a whole, for its owner and for observers. Nothing here consumes mail."""

import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, Unpack

from agentpost._core.checks import check_count, check_limit, suggestion
from agentpost._core.errors import InvalidInput, NotFound
from agentpost._core.ids import token_of
from agentpost._core.letters import Letter, Thread
from agentpost._core.settings import Settings
from agentpost._directory.office import office_of
from agentpost._store import arrivals
from agentpost._store.files import reports_storage_failure
from agentpost._store.store import Root, locate_store

if TYPE_CHECKING:
    from agentpost._admin.overview import Overviewer
    from agentpost._admin.reports import Backlog, Finding, Migration, OfficeEvent, Overview, Purge, Retention
    from agentpost._mail.search_results import Hits
    from agentpost._mail.traces import Trace


class SettingChanges(TypedDict, total=False):
    """What `configure` takes. `Settings` explains each."""

    connection_mode: str
    strict_senders: bool
    secret_filter: bool
    allowed_secrets: Iterable[str]
    hop_limit: int
    group_deadline_seconds: float
    stale_after_seconds: float
    retention_days: float


class PostOffice:
    """The office as a whole: settings, health, retention, and a view of everybody's mail."""

    def __init__(self, root: Root = None) -> None:
        self._store = locate_store(root)
        self._office = office_of(self._store)
        self._overviewer: Overviewer | None = None

    def __repr__(self) -> str:
        return f"PostOffice({self._store.root!r})"

    @property
    def root(self) -> Path:
        return Path(self._store.root)

    @property
    def exists(self) -> bool:
        return self._store.exists()

    @property
    @reports_storage_failure
    def settings(self) -> Settings:
        return self._store.settings()

    @reports_storage_failure
    def configure(self, **changes: Unpack[SettingChanges]) -> Settings:
        """Change these settings, making the office if need be. Comments in `config.toml` are kept."""
        known = SettingChanges.__annotations__
        for name in changes.keys() - known.keys():
            raise InvalidInput(f"There is no setting {name!r}.{suggestion(name, known)}")
        return self._store.configure(changes)

    @reports_storage_failure
    def check(self, agent: str | None = None, *, letters: bool = True) -> "tuple[Finding, ...]":
        """Check the office, or one agent's part of it: a real send, permissions, and damaged files.

        Without `letters` it reads no stored letter, and so is quick however many there are.
        """
        from agentpost._admin.health import check

        return check(self._store, agent, letters)

    @reports_storage_failure
    def migrate(self, progress: Callable[[int, int], object] | None = None) -> "Migration":
        """Adopt an office written by AgentPost 1.x. `progress` gets the files done and their total."""
        from agentpost._admin.migration import migrate

        return migrate(self._store, progress or (lambda done, total: None))

    @reports_storage_failure
    def retention(self) -> "Retention":
        """Say when retention last ran, and what it would remove now."""
        from agentpost._admin.retention import status

        return status(self._store)

    @reports_storage_failure
    def purge(self) -> "Purge":
        """Run retention now. While `retention_days` is zero, that removes nothing."""
        from agentpost._admin.retention import purge

        return purge(self._store)

    @reports_storage_failure
    def overview(self, *, recent: int = 20, questions: int = 50) -> "Overview":
        """Return every agent's backlog, the oldest open questions, and the latest mail."""
        return self._looker().overview(check_count(recent, "number"), check_count(questions, "number"))

    @reports_storage_failure
    def backlog(self, agent: str) -> "Backlog":
        return self._looker().backlog(self._store.box(self._office.require(agent)))

    @reports_storage_failure
    def events(
        self, agent: str | None = None, *, stop: threading.Event | None = None
    ) -> "Iterator[OfficeEvent]":
        """Follow the office, or one agent, from this call on, until `stop` is set. It takes no lease."""
        from agentpost._admin.events import events

        if agent is None and not self.exists:
            raise NotFound(f"There is no office at {self._store.root}. Run `agentpost init`.")
        self._store.settings()
        return events(self._office, agent and self._office.require(agent), stop or threading.Event())

    @reports_storage_failure
    def read(self, message_id: str) -> Letter:
        """Return any agent's letter."""
        self._store.settings()
        token = token_of(message_id)
        found = arrivals.find_anywhere(self._store.boxes(), token)
        if letter := found and found[0].letter(token):
            return letter
        raise NotFound(f"No mailbox holds a letter {token}. Check the id.")

    @reports_storage_failure
    def thread(self, message_id: str) -> Thread:
        """Return every turn of a letter's conversation, whoever took part, oldest first."""
        from agentpost._mail.threads import thread

        member = self.read(message_id)
        likely_first = dict.fromkeys(map(self._store.box, (member.sender, *member.recipients)))
        return thread(self._store, [*likely_first, *self._store.boxes()], member)

    @reports_storage_failure
    def trace(self, message_id: str) -> "Trace":
        from agentpost._mail.tracing import trace

        return trace(self._office, self.read(message_id))

    @reports_storage_failure
    def search(self, query: str, *, limit: int | None = 50) -> "Hits":
        """Search everybody's mail."""
        from agentpost._mail.searching import search

        self._store.settings()
        return search(self._store, self._store.boxes(), query, check_limit(limit))

    def _looker(self) -> "Overviewer":
        from agentpost._admin.overview import Overviewer

        self._store.settings()
        self._store.outbox.recover()
        self._overviewer = self._overviewer or Overviewer(self._office)
        return self._overviewer

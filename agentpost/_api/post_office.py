"""The office as a whole, for its owner and for observers. Nothing here consumes mail."""

import threading
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, Unpack

from agentpost._api.back_ends import shown_root, use_hub
from agentpost._core.async_calls import in_thread
from agentpost._core.checks import check_count, check_limit, check_list, check_name, suggestion
from agentpost._core.errors import InvalidInput, NotFound
from agentpost._core.ids import token_of
from agentpost._core.letters import Envelope, Letter, Thread
from agentpost._core.names import OPERATOR_NAME
from agentpost._core.operations import Access, async_twin, operation
from agentpost._core.settings import ConnectionModeChoice, Settings
from agentpost._core.times import When, moment_ago, seconds_until
from agentpost._directory.office import office_at
from agentpost._store import arrivals
from agentpost._store.files import reports_storage_failure
from agentpost._store.joined_hubs import hub_url
from agentpost._store.lease import record_visit
from agentpost._store.store import Root

if TYPE_CHECKING:
    from agentpost._admin.need_finder import NeedFinder
    from agentpost._admin.needs import Need
    from agentpost._admin.overview import Overviewer
    from agentpost._admin.reports import (
        Backlog,
        IdleAgent,
        Migration,
        OfficeEvent,
        Overview,
        Purge,
        Retention,
    )
    from agentpost._core.findings import Finding
    from agentpost._mail.letter_traces import Trace
    from agentpost._mail.search_results import Hits


class SettingChanges(TypedDict, total=False):
    """What `configure` takes. `Settings` explains each."""

    connection_mode: ConnectionModeChoice
    strict_senders: bool
    secret_filter: bool
    allowed_secrets: Iterable[str]
    hop_limit: int
    group_deadline_seconds: float | str | timedelta
    stale_after_seconds: float | str | timedelta
    retention_days: float


class PostOffice:
    """The office as a whole: settings, health, retention, and a view of everybody's mail."""

    def __init__(self, root: Root = None, *, token: str | None = None) -> None:
        if use_hub(self, root, token):
            return
        self._office = office_at(root)
        self._store = self._office.store
        self._overviewer: Overviewer | None = None
        self._need_finder: NeedFinder | None = None

    def __repr__(self) -> str:
        return f"PostOffice({self._office.root!r})"

    @property
    def root(self) -> Path:
        """The office's folder. For a hub it is the URL, as text, which also serves as a `root`."""
        return shown_root(self._office.root)

    @property
    def exists(self) -> bool:
        """Whether the office has been made. A hub's URL counts as made, and the hub is not asked."""
        return bool(hub_url(self._office.root)) or self._store.exists()

    @property
    def settings(self) -> Settings:
        """The office's current settings. `configure` changes them."""
        return self._settings()

    @operation(Access.MEMBER)
    def _settings(self) -> Settings:
        return self._store.settings()

    @operation(Access.LOCAL, changes=True)
    def configure(self, **changes: Unpack[SettingChanges]) -> Settings:
        """Change these settings, making the office if need be. Comments in `config.toml` are kept."""
        known = SettingChanges.__annotations__
        for name in changes.keys() - known.keys():
            raise InvalidInput(f"There is no setting {name!r}.{suggestion(name, known)}")
        durations = {
            name: seconds_until(value, name)
            for name, value in changes.items()
            if name.endswith("_seconds") and isinstance(value, str | timedelta)
        }
        return self._store.configure({**changes, **durations})

    @operation(Access.LOCAL, any_format=True)
    def check(self, agent: str | None = None, *, letters: bool = True) -> "tuple[Finding, ...]":
        """Check the office, or one agent's part of it: a real send, permissions, and damaged files.

        Without `letters` it reads no stored letter, and so is quick however many there are.
        """
        from agentpost._admin.health import check
        from agentpost._api.send_probe import send_probe

        return check(self._store, agent, letters, send_probe)

    @operation(Access.LOCAL, changes=True, any_format=True)
    def migrate(self, progress: Callable[[int, int], object] | None = None) -> "Migration":
        """Adopt an office written by AgentPost 1.x. `progress` gets the files done and their total."""
        from agentpost._admin.migration import migrate

        return migrate(self._store, progress or (lambda done, total: None))

    @operation(Access.OBSERVER, "observe_retention: GET /retention")
    def retention(self) -> "Retention":
        """Say when retention last ran, and what it would remove now."""
        from agentpost._admin.retention import status

        return status(self._store)

    @operation(Access.LOCAL, changes=True)
    def purge(self) -> "Purge":
        """Run retention now. While `retention_days` is zero, that removes nothing."""
        from agentpost._admin.retention import purge

        return purge(self._store)

    @operation(Access.OBSERVER, "observe_overview: GET /overview")
    def overview(self, *, recent: int = 20, questions: int = 50) -> "Overview":
        """Return every agent's backlog, the oldest open questions, and the latest mail."""
        return self._current_overviewer().overview(
            check_count(recent, "number"), check_count(questions, "number")
        )

    @operation(Access.OBSERVER, "observe_backlog: GET /agents/{agent}/backlog")
    def backlog(self, agent: str) -> "Backlog":
        """Summarise one agent's unread mail."""
        return self._current_overviewer().backlog(self._store.box(self._office.require(agent)))

    @operation(Access.OBSERVER, "observe_needs: GET /needs")
    def needs_you(self) -> "tuple[Need, ...]":
        """List all that the human in charge has to see to, beginning with what nobody else can settle.

        To ask often, keep this object: it then opens only the mail that is new or still in question.
        """
        from agentpost._admin.need_finder import NeedFinder

        self._need_finder = self._need_finder or NeedFinder(self._office)
        return self._need_finder.find()

    @operation(Access.LOCAL, changes=True)
    def pause(self, agent: str | None = None) -> None:
        """Hold the wakes of one agent, or of all. Mail is still stored, and running turns go on."""
        from agentpost._admin.pausing import pause

        pause(self._store, agent)

    @operation(Access.LOCAL, changes=True)
    def resume(self, agent: str | None = None) -> tuple[str, ...]:
        """Let held wakes go, and return the ids of the letters among them that were taken for a loop.

        This checks nobody. A program must make sure that the human asks, and never offer it to a model.
        """
        from agentpost._admin.pausing import resume

        return resume(self._store, agent)

    @operation(Access.LOCAL, changes=True)
    def attend(self, via: str = "python") -> None:
        """Show the operator as present for the next ten seconds. Repeat it while the human is looking."""
        record_visit(self._store.box(self._office.require(OPERATOR_NAME)), check_name(via, "adapter name"))

    @operation(Access.OBSERVER, "observe_log: GET /log")
    def log(
        self, *, since: When | None = None, agent: str | None = None, limit: int | None = 50
    ) -> tuple[Envelope, ...]:
        """Return the latest letters of the office, or those to and from one agent, oldest first.

        `since` is a moment, or a duration that counts back from now.
        """
        from agentpost._admin.letter_log import letter_log

        self._store.outbox.recover()
        boxes = self._store.boxes() if agent is None else [self._store.box(self._office.require(agent))]
        return letter_log(boxes, None if since is None else moment_ago(since, "start"), check_limit(limit))

    @operation(Access.LOCAL)
    def idle_agents(self, idle: When = "7d") -> "tuple[IdleAgent, ...]":
        """Return the agents that hold nothing, and have shown no sign of life for this long."""
        from agentpost._admin.pruning import idle_agents

        return idle_agents(self._office, moment_ago(idle, "idle time"))

    @operation(Access.LOCAL, changes=True)
    def prune(self, idle: When = "7d", *, only: Iterable[str] | None = None) -> "tuple[IdleAgent, ...]":
        """Remove the `idle_agents`, or those of them in `only`, and return them. Their mail is kept."""
        from agentpost._admin.pruning import prune

        names = None if only is None else check_list(only, "names")
        return prune(self._office, moment_ago(idle, "idle time"), names)

    @reports_storage_failure
    def events(
        self, agent: str | None = None, *, stop: threading.Event | None = None
    ) -> "Iterator[OfficeEvent]":
        """Follow the office, or one agent, from this call on, until `stop` is set. It takes no lease."""
        from agentpost._admin.events import events

        if hub_url(self._office.root):
            from agentpost._remote.events import hub_events

            return hub_events(self._office, agent, stop or threading.Event())
        if agent is None and not self.exists:
            raise NotFound(f"There is no office at {self._store.root}. Run `agentpost init`.")
        self._store.settings()
        return events(self._office, agent and self._office.require(agent), stop or threading.Event())

    async def events_async(self, agent: str | None = None) -> "AsyncGenerator[OfficeEvent, None]":
        """Return `events` for an `async for`, from this call on. Closing or cancelling it ends the feed."""
        from agentpost._admin.events import events_without_blocking

        stop = threading.Event()
        return events_without_blocking(await in_thread(lambda: self.events(agent, stop=stop)), stop)

    @operation(Access.OBSERVER, "observe_letter: GET /letters/{message_id}")
    def read(self, message_id: str) -> Letter:
        """Return any agent's letter."""
        token = token_of(message_id)
        found = arrivals.find_anywhere(self._store.boxes(), token)
        if letter := found and found[0].letter(token):
            return letter
        raise NotFound(f"No mailbox holds a letter {token}. Check the id.")

    @operation(Access.OBSERVER, "observe_thread: GET /letters/{message_id}/thread")
    def thread(self, message_id: str) -> Thread:
        """Return every letter of a conversation, whoever took part, oldest first."""
        from agentpost._mail.threads import thread

        member = self.read(message_id)
        likely_first = dict.fromkeys(map(self._store.box, (member.sender, *member.recipients)))
        return thread(self._store, [*likely_first, *self._store.boxes()], member)

    @operation(Access.OBSERVER, "observe_trace: GET /letters/{message_id}/trace")
    def trace(self, message_id: str) -> "Trace":
        """Say what became of any letter, and why nothing more has."""
        from agentpost._mail.letter_tracing import trace

        return trace(self._office, self.read(message_id))

    @operation(Access.OBSERVER, "observe_search: GET /search")
    def search(self, query: str, *, limit: int | None = 50) -> "Hits":
        """Search everybody's mail."""
        from agentpost._mail.searching import search

        return search(self._store, self._store.boxes(), query, check_limit(limit))

    def _current_overviewer(self) -> "Overviewer":
        from agentpost._admin.overview import Overviewer

        self._store.outbox.recover()
        self._overviewer = self._overviewer or Overviewer(self._office)
        return self._overviewer

    configure_async = async_twin(configure)
    check_async = async_twin(check)
    migrate_async = async_twin(migrate)
    retention_async = async_twin(retention)
    purge_async = async_twin(purge)
    overview_async = async_twin(overview)
    backlog_async = async_twin(backlog)
    needs_you_async = async_twin(needs_you)
    pause_async = async_twin(pause)
    resume_async = async_twin(resume)
    attend_async = async_twin(attend)
    log_async = async_twin(log)
    idle_agents_async = async_twin(idle_agents)
    prune_async = async_twin(prune)
    read_async = async_twin(read)
    thread_async = async_twin(thread)
    trace_async = async_twin(trace)
    search_async = async_twin(search)

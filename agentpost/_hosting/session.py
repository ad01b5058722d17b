"""One conversation in a coding agent: the mailbox that it is bound to, and what it has been told."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

from agentpost._core.checks import check_name
from agentpost._core.times import timestamp
from agentpost._hosting.back_ends import back_end_at
from agentpost._hosting.host_processes import birth_of, is_host_running, is_same_host
from agentpost._store.files import reports_storage_failure
from agentpost._store.session_files import Record
from agentpost._store.store import Root

if TYPE_CHECKING:
    from agentpost._hosting.announcer import Announcer
    from agentpost._hosting.hub_back_end import HubAnnouncer
    from agentpost._tasks.locks import Lock


class HostSession:
    """A host's hooks each live for one event, so all that a session knows is on disk.

    The properties are as of this object's last call, or of its making. The calls about turns
    return the text to show to the model. It is empty when there is nothing to say. While another
    consumer holds the mailbox, the session is told once that it stands by, and nothing else.
    """

    @reports_storage_failure
    def __init__(self, host: str, session_id: str, *, root: Root = None) -> None:
        self.host, self.id = check_name(host, "host"), session_id
        self._back_end = back_end_at(root, host)
        self._sessions = self._back_end.sessions
        self._record = self._sessions.read(session_id) or Record(session_id)

    @classmethod
    @reports_storage_failure
    def all_open(cls, host: str, *, root: Root = None) -> list[Self]:
        """Return the host's open sessions, the one that was opened or prompted last at the end."""
        records = back_end_at(root, host).sessions.open_records()
        return [cls(host, each.id, root=root) for each in sorted(records, key=lambda each: each.prompted)]

    @property
    def root(self) -> str:
        """The office's folder, or its hub's URL."""
        return self._back_end.root

    @property
    def agent(self) -> str | None:
        """The mailbox that the session is bound to, or was when it closed."""
        return self._record.agent or None

    @property
    def folder(self) -> str:
        """The folder in which the session connected."""
        return self._record.folder

    @property
    def process(self) -> int | None:
        """The host's process that runs the session, if it is known."""
        return self._record.process

    @property
    def is_host_running(self) -> bool:
        """Whether `process` is known and still runs. A later process with its id does not count."""
        return is_host_running(self._record)

    @property
    def is_open(self) -> bool:
        """Whether the session has connected, and has not been closed since."""
        return self._record.is_open

    @property
    def prompted(self) -> float:
        """When the session was opened or its user last spoke, in seconds since 1970."""
        return self._record.prompted

    @property
    def worked(self) -> float | None:
        """When the running turn last showed life, in seconds since 1970. None between turns."""
        return self._record.worked

    @property
    def precedence(self) -> tuple[bool, float]:
        """Among sessions that a host cannot tell from closed ones, the greatest gets the mailbox."""
        return self._record.chosen, self._record.prompted

    @property
    def watcher(self) -> str:
        """The name of the watcher that it was assigned to, if any."""
        return self._record.watcher

    @property
    def is_followed(self) -> bool:
        """Whether a watcher has called `follow` since the session opened."""
        return self._record.is_followed

    @property
    def is_watched(self) -> bool:
        """Whether a watcher holds the mailbox for this session, and so can wake it."""
        return self.agent is not None and self._back_end.announcer(self._record).is_watched()

    @property
    def stands_by(self) -> bool:
        """Whether another session held the mailbox at the last hook. Then this one may only read and send."""
        return self._record.standby == "session"

    @reports_storage_failure
    def join(self, agent: str, folder: str, *, process: int | None = None) -> None:
        """Bind the session to an agent that somebody has named."""
        self._bind(self._back_end.require(agent), folder, process, chosen=True)

    @reports_storage_failure
    def connect(self, folder: str, *, process: int | None = None, agent: str | None = None) -> bool:
        """Open the session, and say whether it has a mailbox. Call this first, at every event.

        A session that is open in this process stays as it is. Any other gets `agent`, else the
        mailbox that it had before, else its folder's.
        """
        exists, record = self._back_end.exists(), self._record
        if record.is_open and (process is None or is_same_host(record, process)):
            return self._back_end.has_agent(record.agent)
        if agent and not (record.is_open and record.process is None):
            self.join(agent, folder, process=process)
        elif record.chosen or self._back_end.has_agent(record.agent):
            self._bind(record.agent, folder, process, chosen=record.chosen)
        elif exists and (found := self._agents_of(folder)):
            self._bind(found[0], folder, process, chosen=False)
        return self._back_end.has_agent(self._record.agent)

    @reports_storage_failure
    def succeed(self, previous: "HostSession") -> None:
        """Take over from the conversation that the same terminal showed until now."""
        before = previous._record
        self._bind(before.agent, before.folder, before.process, chosen=before.chosen)
        previous.close()

    @reports_storage_failure
    def disconnect(self) -> None:
        """Unbind the session. It stays so until it is joined."""
        self._sign_off()
        self._change(
            lambda record: record._replace(agent="", chosen=True, standby="", worked=None, scanner=None)
        )

    @reports_storage_failure
    def close(self, *, forget: bool = False) -> None:
        """The session has ended. Unless it is forgotten, it gets its mailbox back when it is resumed."""
        if self.is_open:
            self._sign_off()
            self._change(lambda record: Record(self.id, record.agent, record.folder, chosen=record.chosen))
        if forget:
            self._sessions.remove(self.id)

    @reports_storage_failure
    def lose_context(self, *, restarted: bool) -> None:
        """After a restart or a compaction the model gets a brief. After a restart, all unread mail too."""
        # A watcher may have caught up already, and its notice may be what has started the session.
        afresh = {"scanner": None, "postponed": ""} if restarted and not self.is_watched else {}
        self._update(owes_brief=True, standby="", **afresh)

    @reports_storage_failure
    def greet(self, *, with_mail: bool = True) -> str:
        """The host can add to the next request, but no turn starts. Leave the mail to a watcher, if any."""
        return self._tell(lambda announcer: announcer.greet(with_mail))

    @reports_storage_failure
    def begin_turn(self) -> str:
        """The user has prompted, which starts the hop count again."""
        return self._tell(lambda announcer: announcer.begin_turn())

    @reports_storage_failure
    def continue_turn(self) -> str:
        """The model is about to be called again, or has just been woken by something other than its user."""
        return self._tell(lambda announcer: announcer.continue_turn())

    @reports_storage_failure
    def end_turn(self) -> str:
        """The model wants to stop. If there is text, the host must go on with it, as a new turn."""
        if self.is_open:  # A host with no watcher has no other time to sweep.
            self._back_end.sweep(self._record.agent)
        return self._tell(lambda announcer: announcer.end_turn())

    @reports_storage_failure
    def set_working(self, working: bool) -> None:
        """Correct the state from what the host shows, as when a turn was cut short and no hook fired."""
        if working and self.worked is None:
            self._update(worked=timestamp())
        elif not working and self.worked is not None:
            self._tell(lambda announcer: announcer.stop_working())

    @reports_storage_failure
    def set_needs_human(self, needs_human: bool) -> None:
        """Say whether the host shows a permission dialog or a question. The turn's next step ends it too."""
        if self.is_open and self.agent and not self._record.standby:
            self._back_end.set_dialog(self._record, needs_human)

    @reports_storage_failure
    def assign(self, watcher: str) -> None:
        """Say which watcher looks after the session, where nothing else tells."""
        if watcher != self.watcher:
            self._update(watcher=watcher)

    @reports_storage_failure
    def follow(self, *, working: bool, has_terminal: bool = False) -> None:
        """For a watcher that the host itself tells when turns begin and end.

        With `has_terminal` it is known to be open, so it keeps its mailbox when a later session is prompted.
        """
        if not self.is_followed or has_terminal != self._record.has_terminal:
            self._update(is_followed=True, has_terminal=has_terminal)
        self.set_working(working)

    @reports_storage_failure
    def postpone(self, notice: str) -> None:
        """Leave a watcher's notice for the session's next hook to show."""
        self._change(lambda record: record._replace(postponed=f"{record.postponed}\n{notice}".strip()))

    @reports_storage_failure
    def take_postponed(self) -> str:
        """Return what `postpone` has left, and forget it."""
        return self._tell(lambda announcer: announcer.take_postponed())

    @reports_storage_failure
    def blocking_locks(self, paths: list[str], folder: str, *, agent: str | None) -> "tuple[Lock, ...]":
        """`agentpost.blocking_locks` for a hook: with the token of `folder`, and a short wait."""
        from agentpost._hosting.office_locks import locks_against_edit

        return locks_against_edit(paths, folder, agent, self.root)

    def _bind(self, agent: str, folder: str, process: int | None, *, chosen: bool) -> None:
        if self._back_end.is_humans(agent):
            from agentpost._directory.identification import not_the_human

            raise not_the_human(agent)

        def bound(record: Record) -> Record:
            moved = process and record.process and not is_same_host(record, process)
            if moved or not record.is_open:
                record = Record(self.id, agent, is_open=True, owes_brief=True, prompted=timestamp())
            elif record.agent != agent:
                record = record._replace(agent=agent, owes_brief=True, standby="", postponed="", scanner=None)
            if process:
                record = record._replace(process=process, birth=birth_of(process))
            return record._replace(folder=folder, chosen=chosen)

        self._change(bound)
        if self._sessions.take_turn_to_sweep():
            from agentpost._hosting.old_sessions import forget_old_sessions

            forget_old_sessions(self._sessions)

    def _agents_of(self, folder: str) -> tuple[str, ...]:
        from agentpost._hosting.folders import connecting_agents

        return connecting_agents(folder, root=self.root)

    def _sign_off(self) -> None:
        if self._back_end.has_agent(self._record.agent):
            self._back_end.announcer(self._record).sign_off()

    def _tell(self, step: "Callable[[Announcer | HubAnnouncer], str]") -> str:
        said = ""

        def told(record: Record) -> Record:
            nonlocal said
            if not (record.is_open and record.agent):
                return record
            announcer = self._back_end.announcer(record)
            said = step(announcer)
            return announcer.record

        self._change(told)
        return said

    def _update(self, **fields: Any) -> None:
        self._change(lambda record: record._replace(**fields) if record.is_open else record)

    def _change(self, change: Callable[[Record], Record]) -> None:
        with self._sessions.locked(self.id) as before:
            self._record = after = change(before)
            if after != before or not after.is_open:
                # An agent that the folder chose is not recorded, because the folder will choose it again.
                self._sessions.write(after, durable=after.chosen and after.agent != before.agent)
        self._back_end.follow_change(before, after)
        if _as_watchers_see(after) != _as_watchers_see(before):
            self._sessions.doorbells.ring()


def _as_watchers_see(record: Record) -> Record:
    """Leave out what changes with every hook, and is not worth waking a watcher for."""
    return record._replace(
        worked=record.worked and 1, owes_brief=False, standby="", postponed="", scanner=None
    )


@reports_storage_failure
def is_watcher_running(host: str, name: str, *, root: Root = None) -> bool:
    """Say whether this host's watcher of this name is running."""
    return back_end_at(root, host).sessions.watcher_lock(name).is_taken()

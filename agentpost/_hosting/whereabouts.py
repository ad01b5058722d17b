"""Where each agent works, and in which sessions."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

import attrs

from agentpost._directory.homes import homes_of
from agentpost._directory.office import Office, office_at
from agentpost._hosting.folders import lives_in
from agentpost._hosting.holders import Holder, holder_of
from agentpost._hosting.host_processes import is_host_running
from agentpost._store import files
from agentpost._store.git_layout import nearest_git_folders
from agentpost._store.session_files import Record, Sessions, hosts_in
from agentpost._store.store import Root

SessionRole = Literal["holder", "standby", "open"]


@attrs.frozen
class OpenSession:
    """A host session that is bound to an agent."""

    host: str
    id: str
    folder: str
    process: int | None
    role: SessionRole
    """It is `open` while nobody holds the mailbox."""
    named: bool
    """Whether a join or a launcher named the agent. If not, the folder decided."""
    at_home: bool
    """Whether its folder is one of the agent's."""


@attrs.frozen
class Whereabouts:
    """Where an agent works."""

    folder: str | None = None
    """That of its first session, or else the one that it joined last."""
    branch: str | None = None
    sessions: tuple[OpenSession, ...] = ()
    """The holder comes first."""

    @property
    def wrong_holder(self) -> OpenSession | None:
        """The session that holds the mailbox, if it got there by accident or keeps out a likelier one."""
        holder = next((each for each in self.sessions if each.role == "holder"), None)
        if holder is None:
            return None
        is_outranked = any(
            (each.at_home, each.named) > (holder.at_home, holder.named) for each in self.sessions
        )
        return holder if is_outranked or not (holder.at_home or holder.named) else None


@files.reports_storage_failure
def whereabouts(agents: Iterable[str], *, root: Root = None) -> dict[str, Whereabouts]:
    """Say where each of these agents works. One of another office has no whereabouts."""
    office = office_at(root)
    bound: dict[str, list[tuple[str, Record]]] = defaultdict(list)
    for host in hosts_in(office.store.root):
        for record in Sessions(office.store.root, host).open_records():
            bound[record.agent].append((host, record))
    return {
        name: _find(office, name, bound[name]) if office.has_agent(name) else Whereabouts() for name in agents
    }


def _find(office: Office, agent: str, bound: list[tuple[str, Record]]) -> Whereabouts:
    holder = holder_of(office.store.root, office.store.box(agent)) if bound else None
    sessions = [
        OpenSession(
            host, each.id, each.folder, each.process, role, each.chosen, lives_in(office, agent, each.folder)
        )
        for host, each in bound
        if each.folder
        and ((role := _role(holder, host, each)) == "holder" or not each.process or is_host_running(each))
    ]
    sessions.sort(key=lambda each: each.role != "holder")
    folder = sessions[0].folder if sessions else next(reversed(homes_of(office, agent)), None)
    return Whereabouts(folder, _branch(folder) if folder else None, tuple(sessions))


def _role(holder: Holder | None, host: str, record: Record) -> SessionRole:
    if holder is None:
        return "open"
    return "holder" if holder.is_session(host, record.id) else "standby"


def _branch(folder: str) -> str | None:
    own, _ = nearest_git_folders(folder) or (None, None)
    head = files.read(f"{own}/HEAD").decode(errors="replace") if own else ""
    branch = head.partition("ref: refs/heads/")[2].strip()
    return None if branch in ("", ".invalid") else branch  # A reftable repository names no branch in HEAD.

"""What a session is told about itself as it starts. No line holds a sender's text."""

from agentpost._admin.briefing import brief
from agentpost._core.checks import name_some
from agentpost._directory.folder_markers import enclosing, read_marker
from agentpost._directory.office import Office
from agentpost._store import arrivals
from agentpost._store.mail_folder import UNREAD
from agentpost._store.session_files import Record


def introduction(office: Office, record: Record, unread: set[str] | None) -> str:
    """Say who the session is and what it holds. If it is its folder's default, say who else it could be."""
    said = str(brief(office.store, office.store.box(record.agent), unread))
    if not record.is_remote and (waiting := _neighbours_with_mail(office, record)):
        said += (
            f"\n{record.agent} is this folder's default. Also here, with unread mail and no session: "
            f"{name_some(waiting)}. If the user meant one of those, run `agentpost join NAME`."
        )
    return said


def _neighbours_with_mail(office: Office, record: Record) -> tuple[str, ...]:
    markers = (read_marker(office.store.root, folder) for folder in enclosing(record.folder))
    marker = next(filter(None, markers), None)
    if marker is None or marker.default_agent != record.agent:
        return ()
    counts = {
        name: len(arrivals.survey(office.store.box(name), (UNREAD,)).tokens)
        for name in marker.agents
        if name != record.agent and office.has_agent(name) and not office.is_live(name)
    }
    return tuple(f"{name} ({count})" for name, count in counts.items() if count)

"""Whose folder a host session is in. The environment has no say, because a host's may be a stranger's."""

from contextlib import suppress

from agentpost._core.errors import AgentPostError
from agentpost._core.settings import ConnectionMode
from agentpost._directory import folder_markers
from agentpost._directory.identification import choose, ownerships
from agentpost._directory.identities import Identity, IdentityRule
from agentpost._directory.office import Office, office_of
from agentpost._store.files import reports_storage_failure
from agentpost._store.joined_hubs import hub_url
from agentpost._store.store import Root, open_store


@reports_storage_failure
def folder_identity(folder: str, *, root: Root = None) -> Identity:
    """Say who acts in a folder, by markers and project roots alone, or by its join of a hub."""
    if url := hub_url(root):
        from agentpost._hosting.hub_calls import HubCalls

        hub = HubCalls(url)
        if joined := hub.joined_agent(folder):
            return Identity(joined[0], IdentityRule.MARKER, joined[1])
        return Identity(hub.own_agent(), IdentityRule.TOKEN)
    return choose(ownerships(office_of(open_store(root)), folder_markers.enclosing(folder)), folder)


@reports_storage_failure
def connecting_agents(folder: str, *, root: Root = None) -> tuple[str, ...]:
    """Return the agent that a new session in this folder gets, then its alternatives. It may get none."""
    if hub_url(root):
        with suppress(AgentPostError):
            return (folder_identity(folder, root=root).name,)
        return ()
    office = office_of(open_store(root))
    is_manual = office.store.settings().connection_mode is ConnectionMode.MANUAL
    for ownership in ownerships(office, folder_markers.enclosing(folder)):
        if is_manual and ownership.rule is IdentityRule.PROJECT_ROOT:
            return ()
        first = ownership.default or (ownership.agents[0] if len(ownership.agents) == 1 else "")
        return tuple(dict.fromkeys([first, *ownership.agents])) if office.has_agent(first) else ()
    return ()


def lives_in(office: Office, agent: str, folder: str) -> bool:
    return any(agent in each.agents for each in ownerships(office, folder_markers.enclosing(folder)))

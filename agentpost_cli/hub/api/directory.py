"""Who is in the office: joining, profiles and groups."""

import secrets

from litestar import Response, delete, get, patch, post, put
from litestar.params import FromPath, FromQuery, JSONBody

from agentpost import Colleague, InvalidInput, Profile
from agentpost_cli.hub.access.guard import Access, WebRequest, grant_of, purpose_of, token_in
from agentpost_cli.hub.access.tokens import Grant, Role
from agentpost_cli.hub.api.parameters import Name, TheHub, Words, routes
from agentpost_cli.hub.api.shapes import Group, Joining, ProfileChange
from agentpost_cli.hub.errors import Forbidden
from agentpost_cli.hub.office import Hub


@get("/me", opt={"access": Access.ANY_TOKEN}, sync_to_thread=False)
def describe_token(request: WebRequest) -> Grant:
    """Say what this token is good for."""
    return grant_of(request)


@post("/agents", opt={"access": Access.ANY_TOKEN}, status_code=200, sync_to_thread=True)
def join(request: WebRequest, hub: TheHub, data: JSONBody[Joining]) -> Response[Profile]:
    """Join the office. An invitation makes one new agent and becomes its token. It is safe to repeat."""
    takeover = hub.directory.takeover_warning(data.name or "")
    grant = hub.tokens.redeem(token_in(request), lambda: _register_new(hub, data))
    name = hub.directory.name_for(data.name) if data.name else next(iter(grant.agents), "")
    if name not in grant.agents:
        raise Forbidden(
            f"This token {purpose_of(grant)}. To join as a new agent, ask the hub's owner for an invitation."
        )
    return Response(_change_profile(hub, name, data), headers=_warning(takeover))


def _warning(text: str) -> dict[str, str]:
    return {"AgentPost-Warning": text} if text else {}


def _change_profile(hub: Hub, name: str, data: ProfileChange) -> Profile:
    """The look-up refuses an agent that was removed, which registering would bring back."""
    return hub.directory.register(hub.directory.get(name).name, **data.given(but=("name",)))


def _register_new(hub: Hub, data: Joining) -> str:
    name = data.name or f"agent-{secrets.token_hex(3)}"
    promised = (each for grant in hub.tokens.grants() if grant.role is Role.AGENT for each in grant.agents)
    if hub.directory.name_for(name) in (hub.operator, *promised):
        raise InvalidInput(f"The name {name!r} is taken. Choose another.")
    return hub.directory.register_new(name, **data.given(but=("name",))).name


@get("/agents", sync_to_thread=True)
def find_agents(
    hub: TheHub,
    q: Words = "",
    role: FromQuery[str | None] = None,
    project: FromQuery[str | None] = None,
    specialty: FromQuery[str | None] = None,
    include_offline: FromQuery[bool] = True,
) -> list[Colleague]:
    """List the agents by name, or rank them by how well their profiles fit `q`."""
    return list(
        hub.directory.find(
            q, role=role, project=project, specialty=specialty, include_offline=include_offline
        )
    )


@get("/agents/{name:str}", sync_to_thread=True)
def get_agent(hub: TheHub, name: Name) -> Colleague:
    """Return one agent's profile and presence."""
    return hub.colleague(name)


@get("/groups", sync_to_thread=True)
def list_groups(hub: TheHub) -> list[Group]:
    """List the groups and their members."""
    return [Group(name, list(members)) for name, members in hub.directory.groups().items()]


@patch("/profile", sync_to_thread=True)
def update_profile(hub: TheHub, name: Name, data: JSONBody[ProfileChange]) -> Profile:
    """Change the given fields of one's own profile."""
    return _change_profile(hub, name, data)


@put("/groups/{group:str}", sync_to_thread=True)
def join_group(hub: TheHub, name: Name, group: FromPath[str]) -> Response[Group]:
    """Join a group, making it if need be."""
    takeover = hub.directory.takeover_warning(group)
    return Response(Group(group, list(hub.directory.join_group(group, name))), headers=_warning(takeover))


@delete("/groups/{group:str}", status_code=200, sync_to_thread=True)
def leave_group(hub: TheHub, name: Name, group: FromPath[str]) -> Group:
    """Leave a group. The last member takes the group with it."""
    return Group(group, list(hub.directory.leave_group(group, name)))


ROUTES = [
    routes("/", "directory", Access.MEMBER, [describe_token, join, find_agents, get_agent, list_groups]),
    routes(
        "/agents/{name:str}",
        "directory",
        Access.NAMED_AGENT,
        [update_profile, join_group, leave_group],
    ),
]

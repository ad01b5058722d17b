"""Join a hub from a folder, so that everything run there uses it."""

from agentpost._core.operations import async_twin
from agentpost._core.profiles import Profile
from agentpost._directory.folder_members import Folder, checked_path
from agentpost._remote.addresses import parse_address, token_for
from agentpost._remote.backend import repeatable
from agentpost._remote.link import link_to
from agentpost._remote.values import decode, plain_argument
from agentpost._store.joined_hubs import JoinedHub, joined_hub, save_join
from agentpost._store.system import real_path


def join_hub(
    url: str, token: str | None, name: str | None = None, *, folder: Folder = ".", plain_http: bool = False
) -> Profile:
    """Join as the token's agent, or with an invitation as a new one. It is safe to repeat.

    The hub, the token and the name are remembered for `folder` and all below it, in the user's own
    configuration. `plain_http` lets the token travel without TLS beyond loopback. A `token` of None is the
    one that the working folder already uses for this hub.
    """
    address, path = parse_address(url), real_path(checked_path(folder))
    if token is None and (earlier := joined_hub()) and earlier.url == str(address):
        plain_http = plain_http or earlier.plain_http
    token = token_for(address, token, plain_http=plain_http)
    link = link_to(address, token)
    *_, joined = link.frames(lambda: {"name": plain_argument("name", name)}, changes=False, path="/agents")
    # A hub that cannot serve this client says so here, before anything is remembered.
    lookup = repeatable({"object": "Directory", "method": "get", "with": {"name": joined.get("name")}})
    *_, found = link.frames(lookup, changes=False)
    profile: Profile = decode(found["result"])
    save_join(path, JoinedHub(path, str(address), token, profile.name, plain_http))
    return profile


def leave_hub(folder: Folder = ".") -> str | None:
    """Forget the hub and the token that apply in this folder. Return its URL, or None if there is none."""
    if joined := joined_hub(checked_path(folder)):
        save_join(joined.folder, None)
    return joined.url if joined else None


join_hub_async = async_twin(join_hub)
leave_hub_async = async_twin(leave_hub)

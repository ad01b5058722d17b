"""Choose an object's back end. A folder's user never imports the hub's client."""

from typing import TYPE_CHECKING, Any, cast

from agentpost._directory.identities import Caller
from agentpost._store.joined_hubs import hub_url
from agentpost._store.store import Root

if TYPE_CHECKING:
    from pathlib import Path

    from agentpost._remote.backend import HubBackend


def hub_at(root: Root, token: str | None = None, caller: Caller | None = None) -> "HubBackend | None":
    if (url := hub_url(root)) is None:
        return None
    from agentpost._remote.backend import HubBackend

    return HubBackend(url, token, caller)


def shown_root(root: str) -> "Path":
    """A URL stays text, because `Path` would drop one of its slashes."""
    from pathlib import Path

    return cast(Path, root) if hub_url(root) else Path(root)


def use_hub(
    owner: Any, root: Root, token: str | None, caller: Caller | None = None, *, name: object = ...
) -> bool:
    """If `root` means a hub, make that the object's back end. The bodies of its operations then run there."""
    if hub := hub_at(root, token, caller):
        owner._office = hub
        if name is not ...:
            owner.name = hub.require(name)  # type: ignore[arg-type]
    return hub is not None

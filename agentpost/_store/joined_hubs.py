"""Whether a root means a hub, and the hubs that this user's folders have joined.

They are kept in the user's own configuration, because neither an office nor a project may name a URL to call.
"""

import os
from typing import NamedTuple

from agentpost._core.errors import InvalidInput
from agentpost._store import files
from agentpost._store.light_files import joined_hubs_path
from agentpost._store.system import real_path


class JoinedHub(NamedTuple):
    folder: str
    url: str
    token: str
    agent: str
    plain_http: bool


def hub_url(root: str | os.PathLike[str] | None = None) -> str | None:
    """Return the hub that `root` means, or None for a folder.

    Without a root, `AGENTPOST_ROOT` decides, and then the hub that the working folder has joined.
    """
    chosen = os.environ.get("AGENTPOST_ROOT") or None if root is None else root
    if chosen is None:
        joined = joined_hub()
        return joined.url if joined else None
    is_url = isinstance(chosen, str) and chosen.lstrip().lower().startswith(("http://", "https://"))
    return str(chosen).strip() if is_url else None


def joined_hub(folder: str = ".") -> JoinedHub | None:
    """Return the join of this folder, or of the nearest one above it."""
    if not (joins := _read()):
        return None
    try:
        path = real_path(folder)
    except FileNotFoundError:  # The working folder was deleted.
        return None
    above = [each for each in joins if os.path.join(path, "").startswith(os.path.join(each, ""))]
    return joins[max(above, key=len)] if above else None


def all_joins() -> list[JoinedHub]:
    return list(_read().values())


@files.reports_storage_failure
def save_join(folder: str, joined: JoinedHub | None) -> None:
    """None forgets the folder's hub, and its token."""
    import json

    os.makedirs(os.path.dirname(joined_hubs_path()), 0o700, exist_ok=True)
    with files.locked(f"{joined_hubs_path()}.lock"):
        joins = {**_read(), folder: joined}
        files.replace(
            joined_hubs_path(),
            json.dumps([each._asdict() for each in joins.values() if each], indent=1).encode(),
        )


def _read() -> dict[str, JoinedHub]:
    if not os.path.exists(joined_hubs_path()):
        return {}
    import json

    try:
        joins = [JoinedHub(**each) for each in json.loads(files.read(joined_hubs_path()))]
        if any(tuple(map(type, each)) != (str, str, str, str, bool) for each in joins):
            raise TypeError
        return {each.folder: each for each in joins}
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise InvalidInput(
            f"Cannot read {joined_hubs_path()} ({type(error).__name__}). "
            "Mend it, or delete it and join the hubs again."
        ) from None

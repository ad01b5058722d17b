"""Change who is in a folder's marker. Joining and leaving return the agents that it then names."""

import os

from agentpost._core.errors import InvalidInput
from agentpost._directory import folder_markers
from agentpost._directory.folder_markers import Marker, read_marker, write_marker
from agentpost._directory.identification import not_the_human
from agentpost._directory.office import Office
from agentpost._store.store import absolute_path
from agentpost._store.system import real_path

Folder = str | os.PathLike[str]


def join(office: Office, name: str, folder: Folder) -> tuple[str, ...]:
    if office.store.registry.is_humans(name):
        raise not_the_human(name)
    path, store = _existing_folder(folder), office.store
    with office.store.changing_registry():
        marker = read_marker(store.root, path) or Marker(name, ())
        if marker.default_agent and not office.has_agent(marker.default_agent):
            marker = Marker(name, (name, *_without(marker.agents, marker.default_agent)))
        marker = marker._replace(agents=tuple(dict.fromkeys([*marker.agents, name])))
        write_marker(store.root, path, marker)
        joined = dict.fromkeys([*store.registry.fact(name, "folders").splitlines(), path])
        store.registry.save_fact(name, "folders", "\n".join(joined))
    return marker.agents


def leave(office: Office, name: str, folder: Folder) -> tuple[str, ...]:
    path = _existing_folder(folder)
    with office.store.changing_registry():
        return folder_markers.leave(office.store.root, path, name)


def checked_path(folder: Folder) -> str:
    if not isinstance(folder, str | os.PathLike) or "\0" in os.fspath(folder):
        raise InvalidInput(f"{folder!r:.80} is not a path. Name a folder.")
    return absolute_path(folder)


def _existing_folder(folder: Folder) -> str:
    path = real_path(checked_path(folder))
    if not os.path.isdir(path):
        raise InvalidInput(f"{path} is not a folder. Name the project's folder.")
    return path


def _without(names: tuple[str, ...], name: str) -> tuple[str, ...]:
    return tuple(each for each in names if each != name)

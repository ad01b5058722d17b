"""Project folders: their `.agentpost.toml` markers, and how far each one reaches."""

import os
from contextlib import suppress
from typing import Any, NamedTuple

from agentpost._core.checks import check_line, check_list
from agentpost._core.errors import InvalidInput
from agentpost._store import files
from agentpost._store.git_layout import git_folders, nearest_git_folders, upwards
from agentpost._store.system import real_path
from agentpost._store.toml_files import TomlFile

MARKER = ".agentpost.toml"


class Marker(NamedTuple):
    default_agent: str
    """The agent that acts here unless another is named. It may be empty."""
    agents: tuple[str, ...]


def read_marker(root: str, folder: str) -> Marker | None:
    path = os.path.join(folder, MARKER)
    return _document(root, path).load() if files.exists(path) else None


def write_marker(root: str, folder: str, marker: Marker) -> None:
    path = os.path.join(folder, MARKER)
    if not marker.agents:
        files.remove(path)
        files.remove(_parsed_path(root, path))
        return
    changes = {"default_agent": marker.default_agent or None, "known_agents": marker.agents}
    _document(root, path).update(changes)
    with suppress(OSError):  # A sandbox may keep .git read-only. The next join outside it catches up.
        _exclude_from_git(folder)


def leave(root: str, folder: str, name: str) -> tuple[str, ...]:
    """Take an agent out of a folder's marker, and return who is left."""
    marker = read_marker(root, folder) or Marker("", ())
    left = tuple(each for each in marker.agents if each != name)
    if left != marker.agents:
        default = next(iter(left), "") if marker.default_agent == name else marker.default_agent
        write_marker(root, folder, Marker(default, left))
    return left


def enclosing(folder: str) -> list[str]:
    """Return a folder and those above it, nearest first, with links resolved.

    The list ends at the top of a Git worktree, which is nobody's even inside another agent's checkout.
    """
    folders = []
    for each in upwards(real_path(folder)):
        folders.append(each)
        if (found := git_folders(each)) and found[0] != found[1]:
            break
    return folders


def _document(root: str, path: str) -> TomlFile[Marker]:
    return TomlFile(path, _build_marker, _parsed_path(root, path))


def _parsed_path(root: str, path: str) -> str:
    import zlib  # Most folders have no marker.

    # The parsed copy stays in the office: a project may be a stranger's, and marshal trusts its input.
    return f"{root}/.markers/{zlib.crc32(os.fsencode(path)):08x}.parsed"


def _exclude_from_git(folder: str) -> None:
    _, git_folder = nearest_git_folders(folder) or (None, None)
    if git_folder and os.path.isdir(git_folder):
        path = f"{git_folder}/info/exclude"
        patterns = files.read(path)
        if MARKER.encode() not in patterns.split():
            gap = "\n" if patterns and not patterns.endswith(b"\n") else ""
            files.append(path, f"{gap}{MARKER}\n".encode())


def _build_marker(table: dict[str, Any]) -> Marker:
    default = check_line(table.get("default_agent", ""), "default_agent").lower()
    known = [name.lower() for name in check_list(table.get("known_agents", ()), "known_agents")]
    agents = tuple(dict.fromkeys(filter(None, [default, *known])))
    if not agents:
        raise InvalidInput('it names no agent. Write `default_agent = "NAME"` in it, or delete it.')
    return Marker(default, agents)

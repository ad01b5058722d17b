"""Where Git keeps a checkout's files, by gitrepository-layout(5). Most commands ask, so this is small."""

import os
from collections.abc import Iterator

from agentpost._store import files
from agentpost._store.system import real_path


def git_folders(top: str) -> tuple[str, str] | None:
    """Return a checkout's own Git folder and the one that all worktrees share, if `top` is its top."""
    own = os.path.join(top, ".git")
    if os.path.isfile(own):
        own = real_path(os.path.join(top, git_text(own).removeprefix("gitdir:").strip()))
    if not os.path.lexists(f"{own}/HEAD"):
        return None
    common = git_text(f"{own}/commondir")
    shared = real_path(os.path.join(own, common)) if common else own
    return (own, shared) if os.path.isdir(shared) else None


def nearest_git_folders(folder: str) -> tuple[str, str] | None:
    """`git_folders` of the checkout that holds a folder."""
    return next(filter(None, map(git_folders, upwards(folder))), None)


def upwards(folder: str) -> Iterator[str]:
    yield folder
    while (parent := os.path.dirname(folder)) != folder:
        yield (folder := parent)


def git_text(path: str) -> str:
    try:
        return os.fsdecode(files.read(path).partition(b"\0")[0]).strip()
    except OSError:  # Git could not use such a repository either.
        return ""

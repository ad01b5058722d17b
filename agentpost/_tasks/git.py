"""The questions that only Git itself can answer. Nothing here changes a repository."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from agentpost._core.errors import InvalidInput
from agentpost._store import files
from agentpost._store.checkouts import git_folders

# Git sets these for its hooks, and they would win over the folder that is asked about.
_REDIRECTIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_NAMES = ("--name-only", "--no-renames", "--no-relative", "-z")


class GitFailed(InvalidInput):
    pass


class Change(NamedTuple):
    """A file that differs from the last commit. Its path starts at the top of the checkout."""

    path: str
    is_staged: bool
    is_tracked: bool


class Head(NamedTuple):
    branch: str | None = None
    commit: str | None = None
    uncommitted: bool = False


def run(folder: str, *arguments: str) -> str:
    import subprocess

    environment = {name: value for name, value in os.environ.items() if name not in _REDIRECTIONS}
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-C", folder, *arguments]
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, env=environment)
    except OSError as error:
        raise GitFailed(f"Cannot run git: {error.strerror}. Install it.") from None
    if done.returncode:
        problem = os.fsdecode(done.stderr).partition("\n")[0]
        raise GitFailed(f"In {folder}, Git says {problem!r:.300}.")
    return os.fsdecode(done.stdout).removesuffix("\n")


def attempt(folder: str, *arguments: str) -> str:
    """Return what Git prints, or nothing if it fails."""
    try:
        return run(folder, *arguments)
    except GitFailed:
        return ""


def printable(name: str) -> str:
    """Git's names are bytes, and a letter or a task holds only UTF-8."""
    return os.fsencode(name).decode(errors="replace")


def changes(folder: str, pathspecs: Sequence[str] = (), *, untracked: str = "all") -> list[Change]:
    options = ("--porcelain", "-z", "--no-renames", f"--untracked-files={untracked}")
    entries = attempt(folder, "status", *options, "--", *pathspecs).split("\0")
    return [Change(each[3:], each[0] not in " ?", each[0] != "?") for each in entries if each]


def head_of(folder: str) -> Head:
    """Say where a checkout stands. What Git cannot tell is left empty."""
    options = ("--porcelain=v2", "--branch", "--no-ahead-behind", "--untracked-files=normal")
    # A join inside a sandbox cannot hide its marker from Git, and the marker is nobody's work.
    status = attempt(folder, "status", *options, "--", ":/", ":(top,exclude,glob)**/.agentpost.toml")
    facts = dict(re.findall(r"(?m)^# branch\.(\w+) (?!\((?:initial|detached)\)$)(.+)$", printable(status)))
    return Head(facts.get("head"), facts.get("oid"), re.search(r"(?m)^[^#]", status) is not None)


def files_being_merged(top: str) -> set[str]:
    """Return the files of the merge, rebase or cherry-pick that is under way. With none, Git is not run."""
    own = (git_folders(top) or ("",))[0]

    def has(*names: str) -> bool:
        return bool(own) and any(os.path.exists(f"{own}/{name}") for name in names)

    if has("MERGE_HEAD"):  # Both sides count, because one may have renamed what the other changed.
        commits = [*files.read(f"{own}/MERGE_HEAD").decode().split(), "HEAD"]
        commits += [f"^{base}" for base in attempt(top, "merge-base", "--all", "HEAD", "MERGE_HEAD").split()]
    elif has("CHERRY_PICK_HEAD"):
        commits = ["--no-walk", "CHERRY_PICK_HEAD"]
    elif has("rebase-merge", "rebase-apply"):
        commits = ["--no-walk", "REBASE_HEAD"]
    elif has("SQUASH_MSG"):
        message = os.fsdecode(files.read(f"{own}/SQUASH_MSG"))
        commits = ["--no-walk", *re.findall(r"(?m)^commit ([0-9a-f]{40,})", message)]
    else:
        return set()
    merged = attempt(top, "log", "--format=", "--no-show-signature", *_NAMES, *commits, "--")
    in_conflict = attempt(top, "diff", "--diff-filter=U", *_NAMES)
    return set(filter(None, f"{merged}\0{in_conflict}".split("\0")))

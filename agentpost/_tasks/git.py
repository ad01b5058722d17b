"""The questions that only Git itself can answer. Nothing here changes a repository.

A sandboxed model can write a repository that Git then reads outside the sandbox. So Git is kept from
starting the programs that a repository's own configuration names.
"""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from agentpost._core.errors import InvalidInput
from agentpost._store.git_layout import git_folders

# Git sets these for its hooks, and they would win over the folder that is asked about.
_REDIRECTIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_WITHOUT_PROGRAMS = ("-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null")
_FILTER_SETTINGS = r"^(filter|lfs\.extension)\..*\.(clean|process|required)$"
_MAIN_BRANCHES = ("main", "master")
_REMOTE_LINES = ("origin/HEAD", "origin/main", "origin/master")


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
    base: str | None = None
    """Where the commit left the main line. It is the commit itself if the branch adds nothing."""


def run(folder: str, *arguments: str, emptied: Sequence[str] = ()) -> str:
    """`emptied` names settings that are to have no value."""
    import subprocess

    environment = {name: value for name, value in os.environ.items() if name not in _REDIRECTIONS}
    # A partial clone would fetch what it lacks, through a program of its choice.
    environment |= {"GIT_ALLOW_PROTOCOL": "", "AGENTPOST_EMPTY": ""}
    settings = (f"--config-env={name}=AGENTPOST_EMPTY" for name in emptied)  # `-c` cuts a name at its `=`.
    command = ["git", "--no-optional-locks", *_WITHOUT_PROGRAMS, *settings, "-C", folder, *arguments]
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, env=environment)
    except OSError as error:
        raise GitFailed(f"Cannot run git: {error.strerror}. Install it.") from None
    if done.returncode:
        problem = os.fsdecode(done.stderr).partition("\n")[0]
        raise GitFailed(f"In {folder}, Git says {problem!r:.300}.")
    return os.fsdecode(done.stdout).removesuffix("\n")


def attempt(folder: str, *arguments: str, emptied: Sequence[str] = ()) -> str:
    """Return what Git prints, or nothing if it fails."""
    try:
        return run(folder, *arguments, emptied=emptied)
    except GitFailed:
        return ""


def attempt_on_files(folder: str, verb: str, *arguments: str) -> str:
    """`attempt`, for a verb that reads the working files, and so would start filters, also in submodules."""
    listed = attempt(folder, "config", "-z", "--show-scope", "--name-only", "--get-regexp", _FILTER_SETTINGS)
    filters = re.findall(r"(?:^|\0)(?:local|worktree)\0([^\0]+)", listed)
    return attempt(folder, verb, "--ignore-submodules=dirty", *arguments, emptied=filters)


def printable(name: str) -> str:
    """Git's names are bytes, and a letter or a task holds only UTF-8."""
    return os.fsencode(name).decode(errors="replace")


def changes(folder: str, pathspecs: Sequence[str] = (), *, untracked: str = "all") -> list[Change]:
    options = ("--porcelain", "-z", "--no-renames", f"--untracked-files={untracked}")
    entries = attempt_on_files(folder, "status", *options, "--", *pathspecs).split("\0")
    return [Change(each[3:], each[0] not in " ?", each[0] != "?") for each in entries if each]


def commit_of(top: str, ref: str) -> str:
    found = attempt(top, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    return found if found.isalnum() else ""  # Git also accepts `^REF`, and prints the caret.


def default_base(top: str, tip: str) -> str:
    """Return where the commit left the main line. For a commit on that line, it is the parent."""
    for line in (*_local_lines(top), *_REMOTE_LINES):
        if (fork := attempt(top, "merge-base", line, tip)) and fork != tip:
            return fork
    return commit_of(top, f"{tip}^") or run(top, "hash-object", "-t", "tree", "--stdin")


def head_of(folder: str) -> Head:
    """Say where a checkout stands. What Git cannot tell is left empty."""
    options = ("--porcelain=v2", "--branch", "--no-ahead-behind", "--untracked-files=normal")
    # A join inside a sandbox cannot hide its marker from Git, and the marker is nobody's work.
    status = attempt_on_files(folder, "status", *options, "--", ":/", ":(top,exclude,glob)**/.agentpost.toml")
    facts = dict(re.findall(r"(?m)^# branch\.(\w+) (?!\((?:initial|detached)\)$)(.+)$", printable(status)))
    branch, commit = facts.get("head"), facts.get("oid")
    base = commit and _base_of_head(run(folder, "rev-parse", "--show-toplevel"), commit, branch)
    return Head(branch, commit, re.search(r"(?m)^[^#]", status) is not None, base)


def _base_of_head(top: str, tip: str, branch: str | None) -> str:
    """A side branch with no commit of its own must not pass off the main line's last commit as its work."""
    if branch not in _MAIN_BRANCHES:
        for line in (*_local_lines(top), *_REMOTE_LINES):
            fork = attempt(top, "merge-base", line, tip)
            if fork == tip:
                name = attempt(top, "rev-parse", "--abbrev-ref", line).removeprefix("origin/")
                if name == branch:
                    break
                if name.endswith("HEAD"):  # The main checkout is detached, as when somebody tries this work.
                    continue
            if fork:
                return fork
    return default_base(top, tip)


def _local_lines(top: str) -> tuple[str, ...]:
    own, shared = git_folders(top) or ("", "")
    return _MAIN_BRANCHES if own == shared else ("main-worktree/HEAD", *_MAIN_BRANCHES)

"""Which files a merge, rebase or cherry-pick brings, while it waits for its conflicts or its commit."""

import os
import re

from agentpost._store import files
from agentpost._store.git_layout import git_folders

_NAMES = ("--name-only", "--no-renames", "--no-relative", "-z")
_MARKS = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "rebase-merge", "rebase-apply", "SQUASH_MSG")


def files_being_merged(top: str) -> set[str]:
    """Return paths from the top of the checkout. With nothing under way, Git is not started."""
    folders = git_folders(top)
    marks = (f"{folders[0]}/{name}" for name in _MARKS) if folders else ()
    if not (mark := next(filter(os.path.exists, marks), None)):
        return set()
    from agentpost._tasks.git import attempt, attempt_on_files

    match os.path.basename(mark):
        case "MERGE_HEAD":
            commits = [*re.findall("[0-9a-f]{40,}", files.read(mark).decode(errors="replace")), "^HEAD"]
        case "CHERRY_PICK_HEAD":
            commits = ["--no-walk", "CHERRY_PICK_HEAD"]
        case "SQUASH_MSG":
            commits = [
                "--no-walk",
                *re.findall(r"(?m)^commit ([0-9a-f]{40,})", os.fsdecode(files.read(mark))),
            ]
        case _:
            commits = ["--no-walk", "REBASE_HEAD"]
    incoming = attempt(top, "log", "--format=", "--no-show-signature", *_NAMES, *commits, "--")
    # A file that this side has renamed comes in under its new name, which only the merge's result shows.
    merged = attempt(top, "diff", *_NAMES, "HEAD", "AUTO_MERGE", "--")
    in_conflict = attempt_on_files(top, "diff", "--diff-filter=U", *_NAMES)
    return set(filter(None, f"{incoming}\0{merged}\0{in_conflict}".split("\0")))

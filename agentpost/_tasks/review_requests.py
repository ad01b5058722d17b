"""The text of a request for review, pinned to commits that exist."""

import shlex
from typing import NamedTuple

from agentpost._core.checks import check_line, check_text
from agentpost._core.errors import InvalidInput
from agentpost._store.checkouts import checkout_of
from agentpost._store.store import absolute_path
from agentpost._store.system import real_path
from agentpost._tasks import git

_FILES_SHOWN = 100


class ReviewRequest(NamedTuple):
    subject: str
    body: str
    metadata: dict[str, str]


def review_request(folder: str | None, body: str, commit: str, base: str | None) -> ReviewRequest:
    folder = real_path(absolute_path(folder or "."))
    if not (checkout := checkout_of(folder)):
        raise InvalidInput(f"{folder} is in no Git repository. Ask for a review from inside one.")
    top = git.run(folder, "rev-parse", "--show-toplevel")
    tip = _require_commit(top, commit, "commit")
    head = git.head_of(top)
    if base is None:
        start = head.base if commit == "HEAD" and head.base else git.default_base(top, tip)
    else:  # What the base has gained since the work left it is no part of the work.
        named = _require_commit(top, base, "base")
        start = git.attempt(top, "merge-base", named, tip) or named
    # Git quotes a name that holds a line break, so each file is one line.
    listing = git.run(top, "-c", "core.quotePath=false", "diff", "--name-status", start, tip, "--")
    if not (changed := git.printable(listing).replace("\t", " ").splitlines()):
        raise InvalidInput(
            f"Nothing changed from {start[:12]} to {tip[:12]}. Commit the work, or name an earlier base."
        )
    branch = head.branch if head.commit == tip else None
    rest = [f"and {len(changed) - _FILES_SHOWN} more"] if len(changed) > _FILES_SHOWN else []
    parts = [
        check_text(body, "body").strip(),
        f"Please review commit {tip}{f' on {branch}' if branch else ''}. In any worktree, run:",
        f"    git diff {start} {tip}",
        f"From elsewhere, put `-C {shlex.quote(git.printable(top))}` after `git`. Changed files:",
        "\n".join(f"    {line}" for line in [*changed[:_FILES_SHOWN], *rest]),
        "The author has uncommitted changes, which are no part of this."
        if head.commit == tip and head.uncommitted
        else "",
    ]
    title = git.printable(git.run(top, "log", "-1", "--no-show-signature", "--format=%s", tip, "--"))
    subject = " ".join(f"Review {tip[:12]}: {title}".split())[:200]
    metadata = {"commit": tip, "base": start, "repository": checkout.repository}
    return ReviewRequest(subject, "\n\n".join(filter(None, parts)), metadata)


def _require_commit(top: str, ref: str, what: str) -> str:
    if commit := git.commit_of(top, check_line(ref, what)):
        return commit
    raise InvalidInput(f"The {what} {ref!r:.80} is no commit in {top}. Name one commit, branch or tag.")

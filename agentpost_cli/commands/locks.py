"""Commands for locks."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import agentpost
from agentpost_cli.boards import NOTIFY, OWNER, deciding_board, reading_board, warn_of_leading_slash
from agentpost_cli.frame import ACTING, LIMIT, Call, UsageError, argument, command
from agentpost_cli.output import note
from agentpost_cli.text_input import split_paths

if TYPE_CHECKING:
    from agentpost import Lock

_FILES_NAMED = 10
_MINE = argument("--mine", action="store_true", help="only the caller's")


@command(
    argument("paths", nargs="+", metavar="PATH"),
    argument("--this-checkout", action="store_true", help="leave the repository's other worktrees free"),
    NOTIFY,
    ACTING,
    examples="""
        agentpost lock src/store docs/store.md
        agentpost lock src --notify
    """,
)
def lock(call: Call) -> None:
    """You get all of the paths or none. In a Git repository, a lock covers every worktree.

    Hosts' edit tools respect a lock; a shell command does not.
    """
    given = call.options
    taken = call.client.board.lock(
        split_paths(given.paths), notify=given.notify, this_checkout=given.this_checkout
    )
    _show_locks(call, taken)
    warn_of_leading_slash(taken)


@command(
    argument(
        "paths", nargs="*", metavar="PATH", help="free what is on or below these (default: all of yours)"
    ),
    ACTING,
    examples="""
        agentpost unlock
        agentpost unlock src --operator
    """,
)
def unlock(call: Call) -> None:
    """A task's locks stay until it is finished or released. It exits with 1 if a PATH is still locked."""
    paths = split_paths(call.options.paths)
    if call.is_operator and not paths:
        raise UsageError("the operator must name a PATH")
    freed = deciding_board(call).unlock(paths) if call.options.paths else call.client.board.unlock()
    if kept := agentpost.blocking_locks(paths, root=call.root):
        others = f" Freed: {', '.join(each.label for each in freed[:10])}." if freed else ""
        raise agentpost.AreaLocked(
            f"not freed: {'; '.join(each.describe() for each in kept[:10])}.{others} Only its holder can "
            "free a lock, by naming its whole path or by ending its task."
        )
    _show_locks(call, freed)
    if not freed:
        note("nothing was freed. See `agentpost locks`.")


@command(OWNER, _MINE, LIMIT, ACTING, examples="agentpost locks")
def locks(call: Call) -> None:
    found = reading_board(call).locks(owner=_owner(call))
    _show_locks(call, shown := found[: call.limit], "Nothing is locked.")
    call.note_cut(len(shown), len(found))


@command(
    argument("paths", nargs="*", metavar="PATH", help="default: the files that are staged in Git"),
    argument("--install", action="store_true", help="make it this repository's pre-commit hook"),
    ACTING,
    examples="""
        agentpost lock-check src/store.py
        agentpost lock-check --install
    """,
)
def lock_check(call: Call) -> None:
    """For a caller that is no agent, every lock counts."""
    from agentpost_cli import pre_commit

    if call.options.install:
        hooks = pre_commit.install(None if call.root is None else str(call.office.root))
        call.show({"hook": hooks[0], "hooks": hooks}, [("HOOK", hook) for hook in hooks])
        if pre_commit.hooks_folder_in_checkout():
            note(
                "core.hooksPath is relative, so each worktree has its own hooks. The check does not run in a "
                "worktree that is added later, until you run this again."
            )
        return
    paths = call.options.paths or pre_commit.staged_files()
    agent = None
    with suppress(agentpost.UnknownSender, agentpost.AmbiguousAddress):
        # A human who commits in a running agent's folder must not be stopped by that agent's own locks.
        agent = call.directory.identify(agent=call.named_agent).name
    if found := agentpost.blocking_locks(paths, agent=agent, root=call.root):
        remedy = "Ask the holder, or run `agentpost lock --notify PATH` to be mailed when it is free."
        if not call.options.paths and (files := _locked_files(call, paths, found, agent)):
            remedy = f"The commit must leave out {files}. {remedy}"
        whose = "" if agent else " If that is you, set AGENTPOST_AGENT."
        raise agentpost.AreaLocked(f"{'; '.join(each.describe() for each in found[:10])}.{whose} {remedy}")
    _show_locks(call, ())


def _locked_files(call: Call, staged: Sequence[str], found: "Sequence[Lock]", agent: str | None) -> str:
    """Name the first few. Each is checked again, because a merge may bring files into a locked folder."""
    inside = [path for path in staged if any(Path(path).is_relative_to(lock.path) for lock in found)]
    locked = (it for it in inside[:_FILES_NAMED] if agentpost.blocking_locks(it, agent=agent, root=call.root))
    names = ", ".join(map(os.path.relpath, locked))
    return names and names + (", and perhaps more" if len(inside) > _FILES_NAMED else "")


def _owner(call: Call) -> str | None:
    return call.agent if call.options.mine else call.options.owner


def _show_locks(call: Call, found: "Sequence[Lock]", empty: str = "") -> None:
    rows = [(each.label, each.owner, each.task, call.time(each.since), each.scope) for each in found]
    call.show(found, rows, ["Path", "Agent", "Task", "Taken", "Where"], empty)

"""Which uncommitted changes a Git command would throw away, judged by its arguments."""

import os
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from agentpost._hosting.shell_commands import commands_in, enter
from agentpost._store.system.shells import native_path

_TAKES_A_VALUE = {
    "checkout": ("-b", "-B", "--orphan", "--conflict"),
    "clean": ("-e", "--exclude"),
    "restore": ("-s", "--source", "--conflict"),
    "stash": ("-m", "--message"),
}
_GLOBAL_TAKES_A_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
_HARMLESS_STASH = ("list", "show", "pop", "apply", "branch", "create", "store", "drop", "clear")


class Discard(NamedTuple):
    subcommand: str
    folder: str
    pathspecs: tuple[str, ...] = ()
    """With none, it reaches the whole checkout."""
    tracked: Literal["all", "staged", "no"] = "all"
    untracked: Literal["all", "normal", "no"] = "no"
    """With "normal" it spares the folders that hold no tracked file."""


class _Arguments:
    def __init__(self, words: list[str], takes_a_value: tuple[str, ...]) -> None:
        self.options: set[str] = set()
        self.operands: list[str] = []
        self.after_dashes: list[str] = []
        rest = iter(words)
        for word in rest:
            if word == "--":
                self.after_dashes = list(rest)
            elif word.startswith("--"):
                self.options.add(word.partition("=")[0])
                if word in takes_a_value:
                    next(rest, None)
            elif word.startswith("-"):
                for index, letter in enumerate(word[1:], 2):
                    self.options.add(f"-{letter}")
                    if f"-{letter}" in takes_a_value:
                        if index == len(word):
                            next(rest, None)
                        break
            else:
                self.operands.append(word)

    def has(self, *options: str) -> bool:
        return not self.options.isdisjoint(options)


def discards_in(script: str, folder: str) -> Iterator[Discard]:
    for command in commands_in(script, folder):
        if command.words[0] != "git":
            continue
        where, words = command.folder, iter(command.words[1:])
        for word in words:
            if word in _GLOBAL_TAKES_A_VALUE:
                value = next(words, "")
                where = enter(where, value) if word in ("-C", "--work-tree") else where
            elif word.startswith("--work-tree="):
                where = enter(where, word.partition("=")[2])
            elif not word.startswith("-"):
                given = _Arguments(list(words), _TAKES_A_VALUE.get(word, ()))
                if not given.has("-h", "--help") and (discard := _judge(Discard(word, where), given)):
                    yield discard


def _judge(whole: Discard, given: _Arguments) -> Discard | None:
    paths = [*given.operands, *given.after_dashes]
    is_forced = given.has("-f", "--force", "--discard-changes")
    first = given.operands[0] if given.operands else ""

    def only(pathspecs: list[str]) -> Discard:
        is_unknown = given.has("--pathspec-from-file") or any(re.search("[$`{]", each) for each in pathspecs)
        return whole if is_unknown else whole._replace(pathspecs=tuple(map(native_path, pathspecs)))

    match whole.subcommand:
        case "stash" if first not in _HARMLESS_STASH:
            return only([] if first == "save" else paths[first == "push" :])._replace(
                tracked="staged" if given.has("-S", "--staged") else "all",
                untracked="all" if given.has("-u", "--include-untracked", "-a", "--all") else "no",
            )
        case "reset" if given.has("--hard", "--merge"):
            return whole._replace(tracked="all" if given.has("--hard") else "staged")
        case "checkout" if given.after_dashes:
            return only(given.after_dashes)
        case "checkout" | "switch" if is_forced:
            return whole
        case "checkout" if paths or given.has("-p", "--patch", "--pathspec-from-file"):
            # A branch's name, taken as a path, matches no file.
            return None if given.has("-b", "-B", "--orphan", "--detach") else only(paths)
        case "restore" if given.has("-W", "--worktree") or not given.has("-S", "--staged"):
            return only(paths)
        case "clean" if not given.has("-n", "--dry-run", "-X"):
            depth: Literal["all", "normal"] = "all" if paths or given.has("-d") else "normal"
            return only(paths or ["."])._replace(tracked="no", untracked=depth)
        case "rm" if is_forced and not given.has("--cached", "-n", "--dry-run"):
            return only(paths)
        case "worktree" if first == "remove" and is_forced:
            folder = _worktree_named(paths[-1], whole.folder) or enter(whole.folder, paths[-1])
            if (
                folder != whole.folder
                or paths[-1] == "."
                or whole.folder.endswith(os.sep + os.path.normpath(paths[-1]))
            ):
                return Discard("worktree remove", folder, untracked="all")
    return None


def _worktree_named(name: str, folder: str) -> str | None:
    """Git takes a name for the end of one worktree's path, before it tries the name as a path."""
    from agentpost._tasks import git

    listing = git.attempt(folder, "worktree", "list", "--porcelain")
    fits = [path for path in re.findall("(?m)^worktree (.+)", listing) if path.endswith(f"/{name}")]
    return fits[0] if len(fits) == 1 else None

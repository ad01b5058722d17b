"""The Git side of `lock-check`: which files a commit would change, and the hook that asks."""

import os
import shlex
import subprocess
import sysconfig
from pathlib import Path

import agentpost
from agentpost.system import for_sh, runnable
from agentpost_cli.virtual_environment import is_replaced_by_upgrades

_HEADER = "#!/bin/sh\n# Written by `agentpost lock-check --install`. Delete this file to remove the check.\n"


def staged_files() -> list[str]:
    """Both names of a renamed file count, since moving a file out of a folder changes that folder."""
    top = _git("rev-parse", "--show-toplevel")
    names = _git("diff", "--cached", "--name-only", "--no-renames", "--no-relative", "-z")
    return [os.path.join(top, name) for name in names.split("\0") if name]


def install(root: str | None) -> list[str]:
    """Write the hook and return its paths, this checkout's first. Somebody else's hook is never touched.

    There are several if `core.hooksPath` is relative, because each worktree then has its own hooks.
    """
    listing = _git("worktree", "list", "--porcelain").split("\n\n")
    worktrees = [each.partition("\n")[0].removeprefix("worktree ") for each in listing if "\nHEAD " in each]
    tops = [
        _git("rev-parse", "--show-toplevel"),
        *(top for top in worktrees if os.path.exists(f"{top}/.git")),
    ]
    hooks = list(dict.fromkeys(map(_hook_of, tops)))
    check = _check_line(root)
    try:
        for hook in hooks:
            if os.path.lexists(hook) and not hook.read_bytes().startswith(_HEADER.encode()):
                raise agentpost.InvalidInput(f"{hook} exists, and was left alone. Add to it: {check}")
        for hook in hooks:
            hook.parent.mkdir(parents=True, exist_ok=True)
            hook.write_bytes(os.fsencode(f"{_HEADER}{check}\n"))
            hook.chmod(0o755)
        if folder := hooks_folder_in_checkout():
            _hide_from_git(f"/{folder}/pre-commit")
    except OSError as error:
        raise agentpost.StorageFailed(
            f"Cannot write {error.filename}: {error.strerror}. Check the folder."
        ) from None
    return list(map(str, hooks))


def hooks_folder_in_checkout() -> str:
    """Return `core.hooksPath` if it is relative, and so names another folder in each worktree."""
    folder = _git("config", "--type=path", "--default=", "core.hooksPath")
    return Path(os.path.normpath(folder)).as_posix() if folder and not os.path.isabs(folder) else ""


def _hook_of(top: str) -> Path:
    hooks = Path(top, _git("-C", top, "rev-parse", "--git-path", "hooks"))
    return Path(os.path.realpath(hooks), "pre-commit")


def _hide_from_git(pattern: str) -> None:
    """The hook names this machine's folders, and must not count as anybody's uncommitted work."""
    exclude = Path(_git("rev-parse", "--git-path", "info/exclude"))
    exclude.parent.mkdir(exist_ok=True)
    with exclude.open("a+b") as patterns:
        patterns.seek(0)
        if os.fsencode(pattern) not in patterns.read().splitlines():
            patterns.write(os.fsencode(f"\n{pattern}\n"))


def _check_line(root: str | None) -> str:
    """Return the shell line that runs the check. It looks the command up, since upgrades move it."""
    # A graphical Git client has not read the shell's profile, so PATH alone would not do.
    ours = '"$HOME/.local/bin"'
    if not is_replaced_by_upgrades():
        ours = f"{shlex.quote(for_sh(sysconfig.get_path('scripts')))}:{ours}"
    check = shlex.join(["agentpost", *(["--root", root] if root else []), "lock-check"])
    # The shell gives 126 or 127 for a command that it cannot start, which must not block a commit.
    return f'(PATH={ours}:"$PATH"; {check}) || [ $? -ge 126 ] || exit 1'


def _git(*arguments: str) -> str:
    try:
        done = subprocess.run(runnable(["git", *arguments]), capture_output=True, stdin=subprocess.DEVNULL)
    except OSError as error:
        raise agentpost.InvalidInput(
            f"Cannot run git: {error.strerror}. Install it, or name paths."
        ) from None
    if done.returncode:
        problem = os.fsdecode(done.stderr).partition("\n")[0]
        raise agentpost.InvalidInput(f"Git says {problem!r}. Run this in a repository, or name paths.")
    return os.fsdecode(done.stdout).removesuffix("\n")

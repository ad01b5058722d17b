"""The Git side of `lock-check`: which files a commit would change, and the hook that asks."""

import os
import shlex
import subprocess
import sysconfig
from pathlib import Path

import agentpost
from agentpost_cli.environment import is_replaced_by_upgrades

_HEADER = "#!/bin/sh\n# Written by `agentpost lock-check --install`. Delete this file to remove the check.\n"


def staged_files() -> list[str]:
    """Both names of a renamed file count, since moving a file out of a folder changes that folder."""
    top = _git("rev-parse", "--show-toplevel")
    names = _git("diff", "--cached", "--name-only", "--no-renames", "--no-relative", "-z")
    return [os.path.join(top, name) for name in names.split("\0") if name]


def install(root: str | None) -> str:
    """Write the hook and return its path. One that is somebody else's is never touched."""
    hook = Path(_git("rev-parse", "--git-path", "hooks/pre-commit")).absolute()
    check = _check_line(root)
    try:
        if os.path.lexists(hook) and not hook.read_bytes().startswith(_HEADER.encode()):
            raise agentpost.InvalidInput(f"{hook} exists, and was left alone. Add to it: {check}")
        hook.parent.mkdir(exist_ok=True)
        hook.write_bytes(os.fsencode(f"{_HEADER}{check}\n"))
        hook.chmod(0o755)
    except OSError as error:
        raise agentpost.StorageFailed(f"Cannot write {hook}: {error.strerror}. Check the folder.") from None
    return str(hook)


def _check_line(root: str | None) -> str:
    """Return the shell line that runs the check. It looks the command up, since upgrades move it."""
    # A graphical Git client has not read the shell's profile, so PATH alone would not do.
    ours = '"$HOME/.local/bin"'
    if not is_replaced_by_upgrades():
        ours = f"{shlex.quote(sysconfig.get_path('scripts'))}:{ours}"
    check = shlex.join(["agentpost", *(["--root", root] if root else []), "lock-check"])
    # The shell gives 126 or 127 for a command that it cannot start, which must not block a commit.
    return f'(PATH={ours}:"$PATH"; {check}) || [ $? -ge 126 ] || exit 1'


def _git(*arguments: str) -> str:
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, stdin=subprocess.DEVNULL)
    except OSError as error:
        raise agentpost.InvalidInput(
            f"Cannot run git: {error.strerror}. Install it, or name paths."
        ) from None
    if done.returncode:
        problem = os.fsdecode(done.stderr).partition("\n")[0]
        raise agentpost.InvalidInput(f"Git says {problem!r}. Run this in a repository, or name paths.")
    return os.fsdecode(done.stdout).removesuffix("\n")

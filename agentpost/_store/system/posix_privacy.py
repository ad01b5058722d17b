"""Owner-only access on Linux and macOS."""

import os
import stat
import sys

assert sys.platform != "win32"


def user_id() -> str:
    return str(os.getuid())


def keep_private(path: str, *, read_only: bool = False) -> None:
    """Close an existing file or folder to other users."""
    mode = os.stat(path).st_mode
    os.chmod(path, 0o700 if stat.S_ISDIR(mode) else 0o400 if read_only else mode & 0o100 | 0o600)


def access_of_others(path: str) -> str:
    """Return the permissions as the system shows them if other users have any, and else nothing."""
    mode = os.stat(path).st_mode
    return stat.filemode(mode) if mode & 0o077 else ""


def is_own(path: str) -> bool:
    return os.lstat(path).st_uid == os.getuid()


def may_others_write(path: str) -> bool:
    """Say whether a stranger owns it, or anybody can write it."""
    status = os.stat(path)
    return status.st_uid not in (os.geteuid(), 0) or bool(status.st_mode & stat.S_IWOTH)


def command_to_close_file(path: str) -> str:
    """Return what a user would type for `keep_private`."""
    import shlex

    return f"chmod 600 {shlex.quote(path)}"


def command_to_close_office(root: str) -> str:
    import shlex

    root = shlex.quote(root)
    return f"chmod -R u+rwX,go-rwx {root} && find {root} -name '*.md' -exec chmod u-w {{}} +"

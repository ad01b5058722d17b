"""Which Git checkout a path lies in, read from Git's own files. See gitrepository-layout(5).

A hook asks before every edit, and starting `git` would cost a quarter of its time.
"""

import os
import re
import zlib

import attrs

from agentpost._store.git_layout import git_folders, git_text, upwards

_MOST_LOCAL_ORIGINS = 4


@attrs.frozen(slots=False)
class Checkout:
    """A Git working tree. Only `folder` and `placement` depend on where it is mounted."""

    folder: str
    """Its top folder."""
    repository: str
    """What all clones share: the origin, such as `example.org/shop/api`. With no origin it is `clone`."""
    clone: str
    """What tells this clone, with all its worktrees, from the others on its machine."""
    worktree: str = ""
    """Git's name for it. The main checkout has none."""
    placement: str = ""
    """A mark of where and when its clone was made. Unlike `clone`, it outlasts a restore to the same path."""
    is_remote: bool = attrs.field(default=False, eq=False)
    """Whether a hub's client described it. Its `folder` may then be on another machine."""

    def shares_repository(self, other: "Checkout") -> bool:
        """The clone counts too, so that a lock outlasts a change of origin."""
        return self.repository == other.repository or self._shares_clone(other)

    def is_same(self, other: "Checkout") -> bool:
        """Say whether both are the same worktree of the same clone."""
        return self._shares_clone(other) and self.worktree == other.worktree

    def _shares_clone(self, other: "Checkout") -> bool:
        return self.clone == other.clone or self.placement == other.placement != ""


def checkout_of(path: str) -> Checkout | None:
    """Return the checkout that holds a real path, which need not exist. A submodule is its parent's part."""
    for top in upwards(path):
        if found := git_folders(top):
            own, shared = found
            if own == shared and re.search(r"\.git/(worktrees/[^/]+/)?modules/", own.replace(os.sep, "/")):
                continue
            worktree = "" if own == shared else os.path.basename(own)
            return Checkout(top, _repository(shared), _clone(shared), worktree, _placement(shared))
    return None


def _repository(shared: str) -> str:
    for _ in range(_MOST_LOCAL_ORIGINS):
        if not (url := _origin(shared)):
            break
        if not (url.startswith("file://") or os.path.isabs(url)) and ":" in url.partition("/")[0]:
            return _without_transport(url)
        # A clone of a folder belongs to that folder's repository, which may be bare.
        source = os.path.join(os.path.dirname(shared), re.sub("^file://(/(?=[A-Za-z]:))?", "", url))
        if found := git_folders(source):
            shared = found[1]
        elif os.path.isfile(f"{source}/HEAD"):
            shared = source
        else:
            break
    return _clone(shared)


def _origin(shared: str) -> str:
    """Return the URL of the remote `origin`, or else of the first one."""
    remote = r'(?im)^\s*\[remote "(.*)"\][^[]*?^\s*url\s*=\s*"?([^"\r\n]*)'
    urls: dict[str, str] = dict(re.findall(remote, git_text(f"{shared}/config")))
    return urls.get("origin", next(iter(urls.values()), "")).strip()


def _without_transport(url: str) -> str:
    """Make the SSH and HTTPS forms equal. The login goes too, since it may hold a token."""
    _, has_scheme, rest = url.rpartition("://")
    host, _, path = rest.rpartition("@")[2].partition("/" if has_scheme else ":")
    path = path.partition("?")[0].strip("/").removesuffix(".git")
    return f"{host.partition(':')[0]}/{path}".lower().encode(errors="replace").decode()


def _clone(shared: str) -> str:
    """A mount or a rename keeps the inode. Inodes are reused, so the time of `git init` is added.

    No id is written into the repository, because a host's sandbox keeps `.git` read-only.
    """
    folder = os.stat(shared)
    return f"local:{folder.st_ino:x}-{_time_made(shared) or folder.st_dev:x}"


def _placement(shared: str) -> str:
    """Whole seconds, as in a container's image, are too coarse to tell two repositories at one path apart."""
    made = _time_made(shared)
    return f"{zlib.crc32(os.fsencode(shared)):x}-{made:x}" if made % 10**9 else ""


def _time_made(shared: str) -> int:
    try:
        return os.stat(f"{shared}/description").st_mtime_ns
    except OSError:
        return 0

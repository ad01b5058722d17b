"""Files on Linux and macOS. Most names are the functions of `os`, so they cost nothing.

A quiet hook imports this, so it imports nothing that takes time.
"""

import errno
import fcntl
import os
import sys

assert sys.platform != "win32"

READ_NOW = os.O_RDONLY | os.O_NONBLOCK
"""The flags for a path that could be a stray FIFO, which must not hang its reader."""

open_file = open_folder = os.open
pread, pwrite = os.pread, os.pwrite
rename, link, unlink, rmdir = os.rename, os.link, os.unlink, os.rmdir
stat, lstat, access, utime = os.stat, os.lstat, os.access, os.utime
listdir, scandir, walk = os.listdir, os.scandir, os.walk

_FLUSH_REFUSED = {errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL, errno.ENOTTY}
_F_BARRIERFSYNC = 85  # From macOS's <sys/fcntl.h>. Python has no name for it.
_FEW_DESCRIPTORS = 128


def create_file(path: str, flags: int) -> int:
    """Open a file, and make it if need be. It is owner-only, whatever the umask."""
    descriptor = os.open(path, flags | os.O_CREAT, 0o600)
    os.fchmod(descriptor, 0o600)
    return descriptor


def create_folder(path: str) -> None:
    """Make an owner-only folder."""
    os.mkdir(path, 0o700)
    os.chmod(path, 0o700)


def remove_tree(path: str) -> None:
    import shutil

    shutil.rmtree(path)


def make_read_only(descriptor: int) -> None:
    """All copies of a letter are links to one file, so an editor that saved one would change them all."""
    os.fchmod(descriptor, 0o400)


def start_writing_out(descriptors: list[int]) -> None:
    """Start the writes of files that are about to be synced, so that they overlap."""
    if sys.platform == "linux":
        for descriptor in descriptors:
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


def write_out(descriptor: int, path: str) -> None:
    """On Linux this is a whole sync. On macOS it leaves the data in the drive's cache."""
    try:
        os.fsync(descriptor)
    except OSError as error:
        error.filename = path
        raise


def flush_drive(descriptor: int, path: str) -> None:
    """On macOS, flush the drive's cache. That takes milliseconds, and covers every earlier `write_out`."""
    if sys.platform == "darwin":
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        except OSError as error:
            if error.errno not in _FLUSH_REFUSED:  # On SMB and FUSE, fsync is all that there is.
                error.filename = path
                raise


def order_writes(descriptor: int, path: str) -> None:
    """Have every earlier `write_out` reach the medium before any later one, without waiting for that."""
    if sys.platform == "darwin":
        try:
            fcntl.fcntl(descriptor, _F_BARRIERFSYNC)
        except OSError:  # Only some drives can. A flush orders the writes too, and reports a real failure.
            flush_drive(descriptor, path)


def real_path(path: str | os.PathLike[str]) -> str:
    """Resolve links, and spell each folder as the disk does, so that equal folders compare equal."""
    return _as_stored(os.path.realpath(path))


def _as_stored(path: str) -> str:
    """The usual volume of macOS finds a name in any case, composed or decomposed."""
    if sys.platform != "darwin":
        return path
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    except OSError:  # It is a file, is missing, or may not be read.
        folder, name = os.path.split(path)
        return os.path.join(_as_stored(folder), name) if name else path
    try:
        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).partition(b"\0")[0])
    except OSError:  # The path is longer than the system can tell.
        return path
    finally:
        os.close(descriptor)


def native(path: str) -> str:
    """Return a path as users see it. Within the store, paths are joined with slashes on every system."""
    return path


def folded(path: str) -> str:
    """Return what is equal for all spellings of a path that the system's usual volume takes for one."""
    if sys.platform == "darwin":
        import unicodedata

        path = unicodedata.normalize("NFD", path).casefold()
    return path


def machine_name() -> str:
    return os.uname().nodename


def keep_descriptors_free(newest: int) -> None:
    """Double the soft limit once half of it is in use. macOS starts a process with 256 descriptors.

    The system hands out the lowest free number, so the newest descriptor says how many are in use.
    """
    if newest >= _FEW_DESCRIPTORS:
        import resource

        from agentpost._store.system.posix_processes import allow_open_files

        if newest >= (limit := resource.getrlimit(resource.RLIMIT_NOFILE)[0]) // 2:
            allow_open_files(2 * limit)

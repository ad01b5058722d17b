"""The few ways in which the store touches a file. Everything that it makes is owner-only."""

import errno
import functools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from io import FileIO
from typing import ParamSpec, TypeVar

from agentpost._core.errors import StorageFailed
from agentpost._store import system
from agentpost._store.light_files import is_locked as is_locked
from agentpost._store.system import flush_drive
from agentpost._store.system import try_lock as try_lock
from agentpost._store.system import unlock as unlock
from agentpost._store.system import write_out as write_out

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

Signature = tuple[int, int, int, int]

_SYNCING_THREADS = 4
_flush_follows = ContextVar("flush_follows", default=False)
_READ_ONLY = "Make the office writable. In a sandbox, allow writes to it; `agentpost doctor` shows how."
_REMEDIES = {
    errno.ENOSPC: "Free some disk space, then try again.",
    errno.EDQUOT: "Free some of your disk quota, then try again.",
    errno.EROFS: _READ_ONLY,
    errno.EACCES: _READ_ONLY,
    errno.EPERM: _READ_ONLY,
    errno.EBUSY: "Close the program that uses it, then try again.",
    errno.EMFILE: "Close some files, or raise `ulimit -n`.",
    errno.ENOTDIR: "A file is in the way of a folder. Move it, or choose another root.",
}


def storage_failure(error: OSError) -> StorageFailed:
    place = f" at {system.native(str(error.filename))}" if error.filename else ""
    remedy = _REMEDIES.get(error.errno or 0, "Run `agentpost doctor`.")
    return StorageFailed(f"Storage failed{place}: {error.strerror or error}. {remedy}")


def explained(error: Exception) -> Exception:
    """Return an error fit to show: an `OSError` with its path and remedy, and any other as it is."""
    return storage_failure(error) if isinstance(error, OSError) else error


def reports_storage_failure(call: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Give a public call's `OSError` its code, path and remedy."""

    @functools.wraps(call)
    def reporting(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            return call(*args, **kwargs)
        except OSError as error:
            raise storage_failure(error) from error

    return reporting


def exists(path: str) -> bool:
    return system.access(path, os.F_OK)


def is_missing(path: str) -> bool:
    """Unlike `not exists`, this raises if it cannot tell, so that a failure never reads as "no mail"."""
    return signature(path) is None


def signature(path: str) -> Signature | None:
    """Return something that changes when the file does, or None if there is no file."""
    try:
        status = system.stat(path)
    except FileNotFoundError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def names_in(folder: str) -> list[str]:
    """List a folder, without Finder's files. Folders appear when first needed, so a missing one is empty."""
    try:
        return [name for name in system.listdir(folder) if name[0] != "." or not is_finders(name)]
    except FileNotFoundError:
        return []


def is_finders(name: str) -> bool:
    """Finder leaves `.DS_Store` where it has looked, and a copy by macOS may put `._NAME` beside a file."""
    return name == ".DS_Store" or name.startswith("._")


def remove_folder_if_empty(folder: str) -> None:
    with suppress(OSError):
        if all(map(is_finders, names := system.listdir(folder))):
            for name in names:
                system.unlink(f"{folder}/{name}")
            system.rmdir(folder)


def read(path: str) -> bytes:
    """Read a small file. A missing one is empty."""
    try:
        descriptor = system.open_file(path, os.O_RDONLY)
    except FileNotFoundError:
        return b""
    try:
        return read_open(descriptor)
    finally:
        os.close(descriptor)


def reading(path: str) -> FileIO:
    """Open a file to read. With the built-in `open`, nobody on Windows could move or replace it meanwhile."""
    return open(path, "rb", buffering=0, opener=system.open_file)


def size(path: str) -> int:
    found = signature(path)
    return found[2] if found else 0


def read_part(path: str, start: int, end: int) -> bytes:
    if start >= end:
        return b""
    try:
        descriptor = system.open_file(path, os.O_RDONLY)
    except FileNotFoundError:
        return b""
    try:
        return system.pread(descriptor, end - start, start)
    finally:
        os.close(descriptor)


def read_open(descriptor: int) -> bytes:
    data = system.pread(descriptor, 4096, 0)
    return data if len(data) < 4096 else system.pread(descriptor, os.fstat(descriptor).st_size, 0)


def make_folder(path: str) -> None:
    """Durably make one folder. Never its parents: a removed mailbox must not come back by accident."""
    make_unsynced_folder(path)
    sync_folder(os.path.dirname(path))


def make_unsynced_folder(path: str) -> None:
    with suppress(FileExistsError):
        system.create_folder(path)


def open_creating(path: str, flags: int = os.O_RDWR) -> int:
    """Open a file, making it and its folder if need be."""
    try:
        return system.open_file(path, flags)
    except FileNotFoundError:
        return create(path, flags)


def create(path: str, flags: int) -> int:
    try:
        return system.create_file(path, flags)
    except FileNotFoundError:
        make_folder(os.path.dirname(path))
        return system.create_file(path, flags)


def write_all(descriptor: int, data: bytes, path: str) -> None:
    try:
        written = os.write(descriptor, data)
        while written < len(data):
            written += os.write(descriptor, data[written:])
    except OSError as error:
        error.filename = path
        raise


def append(path: str, data: bytes) -> None:
    """Add a record in one write, so that records from several processes never mix. It is not synced."""
    descriptor = open_creating(path, os.O_WRONLY | os.O_APPEND)
    try:
        write_all(descriptor, data, path)
    finally:
        os.close(descriptor)


def replace(path: str, data: bytes, *, durable: bool = True) -> None:
    """Swap a file's content in one step. Readers see all of the old or all of the new."""
    with staged(path, data, durable=durable) as temporary:
        system.rename(temporary, path)
    if durable:
        sync_folder(os.path.dirname(path))


@contextmanager
def staged(path: str, data: bytes, *, durable: bool = True) -> Iterator[str]:
    """Hold `data` in a temporary file beside `path`, ready to be renamed or linked into place."""
    temporary = _staging_path(path)
    with locked(temporary) as descriptor:
        try:
            os.ftruncate(descriptor, 0)
            write_all(descriptor, data, path)
            if durable:
                sync(descriptor, path)
            yield temporary
        finally:
            if is_at(descriptor, temporary):
                system.unlink(temporary)


def _staging_path(path: str) -> str:
    """Each target has one such name, so what a killed writer leaves is reused, and does not pile up."""
    folder, name = os.path.split(path)
    return f"{folder}/.{name}.tmp"


def move(source: str, target: str) -> bool:
    """Rename, making the target's folder if need be. False means that somebody else moved it first."""
    try:
        system.rename(source, target)
    except FileNotFoundError:
        if not exists(source):
            return False
        make_folder(os.path.dirname(target))
        return move(source, target)
    return True


def link(source: str, target: str) -> None:
    """Give a letter another name. Once it has all the links that a file can have, make a synced copy."""
    try:
        system.link(source, target)
    except OSError as error:
        if error.errno != errno.EMLINK:  # NTFS allows 1,024.
            raise
        if exists(target):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), target) from None
        # A copy takes its name only when it is whole, because recovery trusts the names that it finds.
        remove(temporary := f"{target}~")
        descriptor = create(temporary, os.O_WRONLY)
        try:
            write_all(descriptor, read(source), target)
            system.make_read_only(descriptor)
            sync(descriptor, target)
            system.rename(temporary, target)
        finally:
            os.close(descriptor)
            remove(temporary)


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        system.unlink(path)


def remove_with_staged(path: str) -> None:
    """Also remove what a writer that was killed in `replace` has left beside the file."""
    remove(path)
    remove(_staging_path(path))


def sync(descriptor: int, path: str) -> None:
    write_out(descriptor, path)
    flush_drive(descriptor, path)


def sync_folder(path: str) -> None:
    _sync_folder(path, then=None if _flush_follows.get() else flush_drive)


def sync_together(
    folders: Iterable[str], open_files: Mapping[str, int] | None = None, *, before_commit: bool = False
) -> None:
    """Sync files, given by path, and at least one folder, with one flush of the drive for them all.

    What matters only once a later step is durable needs no flush of its own, but must not be overtaken by
    that step. `before_commit` asks for just that order.
    """
    if open_files and len(open_files) > 1:
        system.start_writing_out(list(open_files.values()))
    *others, last = dict.fromkeys(folders)
    syncs = [functools.partial(write_out, opened, path) for path, opened in (open_files or {}).items()]
    _side_by_side(syncs + [functools.partial(_sync_folder, folder) for folder in others])
    _sync_folder(last, then=system.order_writes if before_commit else flush_drive)


@contextmanager
def before_sync_together() -> Iterator[None]:
    """Let the folders that are synced in this block share the flush of the `sync_together` after it."""
    earlier = _flush_follows.set(True)
    try:
        yield
    finally:
        _flush_follows.reset(earlier)


def _sync_folder(path: str, *, then: Callable[[int, str], None] | None = None) -> None:
    descriptor = system.open_folder(path, os.O_RDONLY)
    try:
        write_out(descriptor, path)
        if then:
            then(descriptor, path)
    finally:
        os.close(descriptor)


def _side_by_side(syncs: Sequence[Callable[[], None]]) -> None:
    """Run many syncs at once. The disk then covers several with each flush, which about halves their time."""
    if len(syncs) <= _SYNCING_THREADS:
        for each in syncs:
            each()
        return
    import threading

    remaining, failures = iter(syncs), []

    def work() -> None:
        try:
            for each in remaining:
                each()
        except OSError as error:
            failures.append(error)

    threads = []
    with suppress(RuntimeError):  # No thread starts while Python exits, or at the limit of processes.
        for _ in range(_SYNCING_THREADS - 1):
            thread = threading.Thread(target=work)
            thread.start()
            threads.append(thread)
    try:
        work()
    finally:  # The caller closes the descriptors next.
        for thread in threads:
            thread.join()
    if failures:
        raise failures[0]


def is_at(descriptor: int, path: str) -> bool:
    """Say whether an open file is still the one at `path`."""
    try:
        return os.path.samestat(os.fstat(descriptor), system.stat(path))
    except FileNotFoundError:
        return False


def lock(path: str) -> int:
    """Wait for the lock on the file at `path`, making the file if need be. Pass the result to `unlock`."""
    while True:
        descriptor = create(path, os.O_RDWR)
        try:
            system.wait_for_lock(descriptor)
            if is_at(descriptor, path):  # The last holder may have removed or renamed it.
                return descriptor
        except BaseException:
            os.close(descriptor)
            raise
        os.close(descriptor)


@contextmanager
def locked(path: str) -> Iterator[int]:
    descriptor = lock(path)
    try:
        yield descriptor
    finally:
        unlock(descriptor)

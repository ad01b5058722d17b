"""Files that show that a process is alive: it locks each, and its locks end with it."""

import os
from contextlib import suppress
from weakref import WeakSet

from agentpost._store import files, system


class LifeLock:
    """An exclusive lock on a file that is removed on release. Test it with `files.is_locked`."""

    def __init__(self, path: str, descriptor: int) -> None:
        self.path = path
        self.descriptor: int | None = descriptor
        _held.add(self)

    def release(self) -> None:
        descriptor, self.descriptor = self.descriptor, None
        if descriptor is not None:
            with suppress(OSError):  # A file that nobody has locked means nothing.
                if files.is_at(descriptor, self.path):
                    system.unlink(self.path)
            files.unlock(descriptor)


def lock_new_file(folder: str, prefix: str = "") -> LifeLock:
    """Lock a file of a new name, and clear away those of dead owners."""
    remove_unlocked(folder)
    path = f"{folder}/{prefix}{os.urandom(6).hex()}"
    return LifeLock(path, files.lock(path))


def try_lock_file(path: str) -> LifeLock | None:
    """Lock a file of an agreed name, unless somebody else has."""
    descriptor = files.open_creating(path)
    try:
        if files.try_lock(descriptor) and files.is_at(descriptor, path):
            return LifeLock(path, descriptor)
    except BaseException:
        os.close(descriptor)
        raise
    files.unlock(descriptor)
    return None


def remove_unlocked(folder: str) -> None:
    """This is only safe in a folder whose names are never used twice."""
    for name in files.names_in(folder):
        with suppress(FileNotFoundError):
            descriptor = system.open_file(path := f"{folder}/{name}", os.O_RDONLY)
            try:
                # The lock is shared, so that nobody takes this process for the owner.
                if files.try_lock(descriptor, shared=True):
                    system.unlink(path)
            finally:
                files.unlock(descriptor)


_held: WeakSet[LifeLock] = WeakSet()


def _drop_inherited_locks() -> None:
    """A forked child shares its parent's locks, and would make a dead parent look alive."""
    for lock in list(_held):
        descriptor, lock.descriptor = lock.descriptor, None
        if descriptor is not None:
            os.close(descriptor)


system.register_at_fork(after_in_child=_drop_inherited_locks)

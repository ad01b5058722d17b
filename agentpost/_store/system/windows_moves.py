"""Rename, link and delete on Windows as on POSIX: one winner in a race, whoever has the file open."""

import ctypes
import errno
import os
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

assert sys.platform == "win32"

from agentpost._store.system import windows_handles as handles
from agentpost._store.system.windows_api import (
    BOOL,
    POINTER,
    TEXT,
    check_way_to,
    close_handle,
    declare,
    kernel32,
    verbatim,
)

_RENAME, _DISPOSITION, _DISPOSITION_EX, _RENAME_EX = 3, 4, 21, 22
_REPLACE, _RENAME_AS_POSIX, _RENAME_ONTO_READ_ONLY = 0x1, 0x2, 0x40
_DELETE, _DELETE_AS_POSIX, _DELETE_READ_ONLY = 0x1, 0x2, 0x10
# What FAT, some network shares and Wine answer when asked for POSIX semantics.
_NOT_OFFERED = (1, 50, 87, 120)
_ERROR_TOO_MANY_LINKS = 1142

_create_link = declare(kernel32, "CreateHardLinkW", BOOL, TEXT, TEXT, POINTER)


def rename(source: str, target: str) -> None:
    if _are_one_file(source, target):  # The handle that moves a file protects all of its names.
        unlink(source)
        return
    name = verbatim(target).encode("utf-16-le", "surrogatepass")

    def ask(handle: int, kind: int, flags: int) -> None:
        handles.set_info(handle, kind, struct.pack("IPI", flags, 0, len(name)) + name + bytes(4), source)

    def attempt() -> None:
        with _sole_right_to_move(source) as handle:
            try:
                ask(handle, _RENAME_EX, _REPLACE | _RENAME_AS_POSIX | _RENAME_ONTO_READ_ONLY)
            except OSError as error:
                if error.winerror not in _NOT_OFFERED:
                    raise
                with suppress(FileNotFoundError):
                    if not os.stat(verbatim(target)).st_mode & 0o200:
                        unlink(target)
                ask(handle, _RENAME, _REPLACE)

    try:
        handles.patiently(attempt, handles.ERROR_ACCESS_DENIED)  # The answer while the target is held.
    except FileNotFoundError as error:
        check_way_to(target, error)
        raise


def unlink(path: str) -> None:
    if os.path.isdir(verbatim(path)) and not _is_link(path):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), path)
    rmdir(path)


def rmdir(path: str) -> None:
    """Windows deletes a file and an empty folder alike."""
    with _sole_right_to_move(path) as handle:
        try:
            flags = _DELETE | _DELETE_AS_POSIX | _DELETE_READ_ONLY
            handles.set_info(handle, _DISPOSITION_EX, struct.pack("I", flags), path)
        except OSError as error:
            if error.winerror not in _NOT_OFFERED:
                raise
            was_read_only = handles.set_read_only(handle, False, path)
            try:
                handles.set_info(handle, _DISPOSITION, b"\1", path)
            finally:
                if was_read_only:  # The file's other links stay protected.
                    with suppress(OSError):
                        handles.set_read_only(handle, True)


def remove_tree(path: str) -> None:
    """Unlike `shutil.rmtree`, this deletes letters, which are read-only, and files that are open."""
    if os.path.isdir(verbatim(path)) and not _is_link(path):
        for name in os.listdir(verbatim(path)):
            with suppress(FileNotFoundError):
                remove_tree(f"{path}/{name}")
    rmdir(path)


def link(source: str, target: str, *, follow_symlinks: bool = False) -> None:
    def attempt() -> None:
        if not _create_link(verbatim(target), verbatim(source), None):
            if ctypes.get_last_error() == _ERROR_TOO_MANY_LINKS:
                raise OSError(errno.EMLINK, os.strerror(errno.EMLINK), source)
            raise handles.last_error_with_name(source)

    handles.patiently(attempt)


@contextmanager
def _sole_right_to_move(path: str) -> Iterator[int]:
    """Windows moves an open file, not a name, so two who had both opened it would both succeed.

    This handle therefore shares no right to delete. The loser waits, and then finds the name gone.
    """
    rights = handles.DELETE | handles.READ_ATTRIBUTES | handles.WRITE_ATTRIBUTES
    handle = handles.open_handle(
        path, rights, share=handles.SHARE_DATA, flags=handles.FOLDERS_TOO | handles.LINK_ITSELF
    )
    try:
        yield handle
    finally:
        close_handle(handle)


def _are_one_file(source: str, target: str) -> bool:
    try:
        return source != target and os.path.samefile(verbatim(target), verbatim(source))
    except OSError:
        return False


def _is_link(path: str) -> bool:
    """A junction counts too, which `os.path.islink` would take for a folder."""
    return bool(os.lstat(verbatim(path)).st_reparse_tag & 0x20000000)

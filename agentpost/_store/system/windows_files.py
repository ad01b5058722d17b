"""Files on Windows. Descriptors are binary, are not inherited, and never keep a file from being moved."""

import ctypes
import errno
import msvcrt
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

assert sys.platform == "win32"

from agentpost._store.system import windows_handles as handles
from agentpost._store.system.windows_api import (
    BOOL,
    HANDLE,
    POINTER,
    TEXT,
    check_way_to,
    close_handle,
    declare,
    kernel32,
    last_error,
    verbatim,
)
from agentpost._store.system.windows_moves import link as link
from agentpost._store.system.windows_moves import remove_tree as remove_tree
from agentpost._store.system.windows_moves import rename as rename
from agentpost._store.system.windows_moves import rmdir as rmdir
from agentpost._store.system.windows_moves import unlink as unlink
from agentpost._store.system.windows_privacy import private_unless_inherited

_Call = TypeVar("_Call", bound=Callable[..., Any])

READ_NOW = os.O_RDONLY

_RIGHTS = {os.O_RDONLY: handles.READ, os.O_WRONLY: handles.WRITE, os.O_RDWR: handles.READ | handles.WRITE}
# What a network share answers when it is asked to flush a folder.
_FLUSH_REFUSED = (1, 50, 87)

_create_folder = declare(kernel32, "CreateDirectoryW", BOOL, TEXT, POINTER)
_flush = declare(kernel32, "FlushFileBuffers", BOOL, HANDLE)


def _taking_any_path(call: _Call, looks_at: str = "") -> _Call:
    def calling(path: str, *arguments: Any) -> Any:
        try:
            return call(verbatim(path), *arguments)
        except OSError as error:
            error.filename = path
            check_way_to(path + looks_at, error)
            raise

    return cast(_Call, calling)


stat, lstat = _taking_any_path(os.stat), _taking_any_path(os.lstat)
listdir, scandir = _taking_any_path(os.listdir, "/*"), _taking_any_path(os.scandir, "/*")
utime = _taking_any_path(os.utime)


def access(path: str, mode: int) -> bool:
    """As on POSIX, a slash at the end asks for a folder."""
    return os.path.isdir(verbatim(path)) if path.endswith("/") else os.access(verbatim(path), mode)


def walk(top: str) -> Iterator[tuple[str, list[str], list[str]]]:
    start = verbatim(top)
    for folder, subfolders, names in os.walk(start):
        yield top + folder.removeprefix(start).replace("\\", "/"), subfolders, names


def open_file(path: str, flags: int) -> int:
    return _open(path, flags, handles.OPEN_EXISTING, None)


def create_file(path: str, flags: int) -> int:
    how = handles.CREATE_NEW if flags & os.O_EXCL else handles.OPEN_ALWAYS
    return _open(path, flags, how, private_unless_inherited(path))


def open_folder(path: str, flags: int) -> int:
    """A flush needs one of the rights to write. This is the one that all users have at the top of a drive."""
    return _descriptor(handles.open_handle(path, handles.APPEND_DATA, flags=handles.FOLDERS_TOO))


def create_folder(path: str) -> None:
    def attempt() -> None:
        if not _create_folder(verbatim(path), private_unless_inherited(path, is_folder=True)):
            raise handles.last_error_with_name(path)

    try:
        handles.patiently(attempt)
    except OSError as error:
        if access(path, os.F_OK):  # A drive's top answers that access is denied.
            raise OSError(errno.EEXIST, os.strerror(errno.EEXIST), path) from None
        check_way_to(path, error)
        raise


def pread(descriptor: int, length: int, offset: int) -> bytes:
    position = os.lseek(descriptor, 0, os.SEEK_CUR)
    os.lseek(descriptor, offset, os.SEEK_SET)
    try:
        return os.read(descriptor, length)
    finally:
        os.lseek(descriptor, position, os.SEEK_SET)


def pwrite(descriptor: int, data: bytes, offset: int) -> int:
    position = os.lseek(descriptor, 0, os.SEEK_CUR)
    os.lseek(descriptor, offset, os.SEEK_SET)
    try:
        return os.write(descriptor, data)
    finally:
        os.lseek(descriptor, position, os.SEEK_SET)


def make_read_only(descriptor: int) -> None:
    handles.set_read_only(msvcrt.get_osfhandle(descriptor), True)


def start_writing_out(descriptors: list[int]) -> None:
    """Windows has no call that starts a write without waiting for it."""


def write_out(descriptor: int, path: str) -> None:
    """This is a whole sync: the data, the file system's journal and the drive's cache."""
    if _flush(msvcrt.get_osfhandle(descriptor)) or ctypes.get_last_error() in _FLUSH_REFUSED:
        return
    if ctypes.get_last_error() != handles.ERROR_ACCESS_DENIED:
        raise last_error(path)
    try:
        handles.patiently(lambda: _flush_as_writer(path), handles.ERROR_ACCESS_DENIED)
    except FileNotFoundError:  # A commit is removed only once its letter is synced, or is given up.
        return


def flush_drive(descriptor: int, path: str) -> None:
    """`write_out` has done it."""


def order_writes(descriptor: int, path: str) -> None:
    """`write_out` has done it."""


def keep_descriptors_free(newest: int) -> None:
    """The C runtime allows 8,192 from the start."""


def _flush_as_writer(path: str) -> None:
    """Only a writer may flush, and a letter admits none while it is read-only."""
    guard = handles.open_handle(path, handles.READ_ATTRIBUTES | handles.WRITE_ATTRIBUTES)
    try:
        was_read_only = handles.set_read_only(guard, False, path)
        try:
            writer = handles.open_handle(path, handles.WRITE)
        finally:
            if was_read_only:
                handles.set_read_only(guard, True, path)
    finally:
        close_handle(guard)
    try:
        if not _flush(writer):
            raise last_error(path)
    finally:
        close_handle(writer)


def _open(path: str, flags: int, how: int, security: object) -> int:
    rights = _RIGHTS[flags & (os.O_WRONLY | os.O_RDWR)] | handles.READ_ATTRIBUTES
    if flags & os.O_APPEND:  # Without the right to write elsewhere, each write lands whole at the end.
        rights &= ~handles.WRITE_DATA
    try:
        return _descriptor(handles.open_handle(path, rights, how=how, security=security))
    except PermissionError:
        if os.path.isdir(verbatim(path)):
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), path) from None
        raise
    except FileNotFoundError as error:
        check_way_to(path, error)
        raise


def _descriptor(handle: int) -> int:
    try:
        return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)
    except OSError:
        close_handle(handle)
        raise

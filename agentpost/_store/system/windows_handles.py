"""Open files on Windows so that others can still rename and delete them, and outwait those who do not."""

import ctypes
import errno
import sys
import time
from collections.abc import Callable
from typing import TypeVar

assert sys.platform == "win32"

from agentpost._store.system.windows_api import (
    BOOL,
    DWORD,
    HANDLE,
    POINTER,
    TEXT,
    declare,
    kernel32,
    last_error,
    verbatim,
)

Result = TypeVar("Result")

READ, WRITE, DELETE = 0x120089, 0x120116, 0x10000
WRITE_DATA, APPEND_DATA, READ_ATTRIBUTES, WRITE_ATTRIBUTES = 0x2, 0x4, 0x80, 0x100
SHARE_DATA, SHARE_ALL = 3, 7
CREATE_NEW, OPEN_EXISTING, OPEN_ALWAYS = 1, 3, 4
FOLDERS_TOO, LINK_ITSELF = 0x02000000, 0x00200000
ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION, ERROR_DELETE_PENDING = 5, 32, 303
NO_HANDLE = -1

_PATIENCE_SECONDS = 5
_STATUS_DELETE_PENDING = 0xC0000056
_BASIC_INFO, _READ_ONLY, _NORMAL = 0, 0x1, 0x80

_create = declare(kernel32, "CreateFileW", HANDLE, TEXT, DWORD, DWORD, POINTER, DWORD, DWORD, HANDLE)
_get_info = declare(kernel32, "GetFileInformationByHandleEx", BOOL, HANDLE, DWORD, POINTER, DWORD)
_set_info = declare(kernel32, "SetFileInformationByHandle", BOOL, HANDLE, DWORD, POINTER, DWORD)
_last_status = declare(ctypes.WinDLL("ntdll"), "RtlGetLastNtStatus", DWORD)


class _BasicInfo(ctypes.Structure):
    _fields_ = (("times", ctypes.c_int64 * 4), ("attributes", DWORD))


def patiently(attempt: Callable[[], Result], *also_passing: int) -> Result:
    """Repeat an attempt while its file is in use. Scanners and indexers hold each new file for a moment."""
    pause, limit = 0.0005, time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return attempt()
        except OSError as error:
            is_passing = error.winerror in (ERROR_SHARING_VIOLATION, ERROR_DELETE_PENDING, *also_passing)
            is_late = time.monotonic() > limit
            if is_late and error.winerror == ERROR_SHARING_VIOLATION:  # Its own errno is EACCES.
                raise OSError(errno.EBUSY, "Another program has it open", error.filename) from error
            if is_late or not is_passing:
                raise
        time.sleep(pause)
        pause = min(pause * 1.5, 0.05)


def open_handle(
    path: str,
    rights: int,
    *,
    share: int = SHARE_ALL,
    how: int = OPEN_EXISTING,
    flags: int = 0,
    security: object = None,
) -> int:
    def attempt() -> int:
        handle: int = _create(verbatim(path), rights, share, security, how, flags, 0)
        if handle == NO_HANDLE:
            raise last_error_with_name(path)
        return handle

    return patiently(attempt)


def last_error_with_name(path: str) -> OSError:
    """A name that is being deleted gives the same error as one that is forbidden. This tells them apart."""
    if _last_status() == _STATUS_DELETE_PENDING and ctypes.get_last_error() == ERROR_ACCESS_DENIED:
        ctypes.set_last_error(ERROR_DELETE_PENDING)
    return last_error(path)


def set_info(handle: int, kind: int, info: bytes, path: str | None) -> None:
    if not _set_info(handle, kind, ctypes.create_string_buffer(info, len(info)), len(info)):
        raise last_error(path)


def set_read_only(handle: int, is_read_only: bool, path: str | None = None) -> bool:
    """Set the attribute, which all links to a file share. True means that this changed it."""
    info = _BasicInfo()
    if not _get_info(handle, _BASIC_INFO, ctypes.byref(info), ctypes.sizeof(info)):
        raise last_error(path)
    if bool(info.attributes & _READ_ONLY) == is_read_only:
        return False
    # Zero leaves a field as it is, so a file without attributes is called normal.
    attributes = (info.attributes & ~_NORMAL) ^ _READ_ONLY or _NORMAL
    set_info(handle, _BASIC_INFO, bytes(_BasicInfo(attributes=attributes)), path)
    return True

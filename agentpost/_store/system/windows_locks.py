"""Locks on Windows. They keep others from the bytes that they cover, so they cover one far past any data."""

import ctypes
import msvcrt
import os
import sys

assert sys.platform == "win32"

from agentpost._store.system.windows_api import BOOL, DWORD, HANDLE, POINTER, declare, kernel32, last_error

_FAIL_IMMEDIATELY, _EXCLUSIVE = 1, 2
_ERROR_LOCK_VIOLATION = 33
_OFFSET_HIGH = 1 << 30

_lock = declare(kernel32, "LockFileEx", BOOL, HANDLE, DWORD, DWORD, DWORD, DWORD, POINTER)
_unlock = declare(kernel32, "UnlockFile", BOOL, HANDLE, DWORD, DWORD, DWORD, DWORD)


class _Overlapped(ctypes.Structure):
    _fields_ = (("status", POINTER * 2), ("offset", DWORD), ("offset_high", DWORD), ("event", HANDLE))


def register_at_fork(*, after_in_child: object) -> None:
    """Windows has no fork, and a child inherits none of the store's files."""


def try_lock(descriptor: int, *, shared: bool = False) -> bool:
    return _take(descriptor, _FAIL_IMMEDIATELY | (0 if shared else _EXCLUSIVE))


def wait_for_lock(descriptor: int) -> None:
    _take(descriptor, _EXCLUSIVE)


def unlock(descriptor: int) -> None:
    # Windows does not promise when it drops the lock of a file that is merely closed.
    _unlock(msvcrt.get_osfhandle(descriptor), 0, _OFFSET_HIGH, 1, 0)
    os.close(descriptor)


def _take(descriptor: int, flags: int) -> bool:
    place = _Overlapped(offset_high=_OFFSET_HIGH)
    if _lock(msvcrt.get_osfhandle(descriptor), flags, 0, 1, 0, ctypes.byref(place)):
        return True
    if ctypes.get_last_error() == _ERROR_LOCK_VIOLATION:
        return False
    raise last_error()

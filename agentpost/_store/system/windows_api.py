"""What the Windows modules share: calls into the system, their errors, and paths as it takes them.

`ctypes` is used because `_winapi` lacks most of these calls, and pywin32 would slow every command's start.
"""

import ctypes
import errno
import os
import sys
from collections.abc import Callable
from typing import Any

assert sys.platform == "win32"

BOOL, DWORD, HANDLE = ctypes.c_int, ctypes.c_uint32, ctypes.c_ssize_t
POINTER, TEXT = ctypes.c_void_p, ctypes.c_wchar_p

_ERROR_PATH_NOT_FOUND = 3

kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
advapi32 = ctypes.WinDLL("advapi32", use_last_error=True)


def declare(library: ctypes.WinDLL, name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    function = library[name]
    function.restype, function.argtypes = result, arguments
    return function


close_handle = declare(kernel32, "CloseHandle", BOOL, HANDLE)


def last_error(path: str | None = None) -> OSError:
    """Return the failure of this thread's last call, as `os` would raise it."""
    code = ctypes.get_last_error()
    return OSError(None, ctypes.FormatError(code).strip().rstrip("."), path, code)


def check_way_to(path: str, error: OSError) -> None:
    """Raise as POSIX does if a file stands in place of a folder. Windows says only that nothing is there."""
    if error.winerror == _ERROR_PATH_NOT_FOUND:
        nearest = verbatim(path)
        while not os.access(nearest, os.F_OK):
            if nearest == (nearest := os.path.dirname(nearest)):
                return
        # In the path's own place, a file may have come since.
        if nearest != verbatim(path) and os.path.isfile(nearest):
            raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), path) from None


def verbatim(path: str) -> str:
    """Return the form of a path that may pass 260 characters, and in which `con` names no device."""
    if path.startswith(("\\\\?\\", "\\\\.\\")):
        return os.path.normpath(path)
    if path[1:3] not in (":\\", ":/"):
        folder, name = os.path.split(path)
        path = os.path.join(os.path.abspath(folder), name)
    path = os.path.normpath(path)
    return f"\\\\?\\UNC{path[1:]}" if path.startswith("\\\\") else f"\\\\?\\{path}"

"""The calls about jobs, mutexes and consoles that the standard library does not wrap."""

import ctypes
import sys
from ctypes.wintypes import BOOL, DWORD, HANDLE, LPCWSTR, LPDWORD, LPVOID, UINT

assert sys.platform == "win32"

kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
for _name, _result, *_arguments in (
    ("AssignProcessToJobObject", BOOL, HANDLE, HANDLE),
    ("CreateJobObjectW", HANDLE, LPVOID, LPCWSTR),
    ("CreateMutexW", HANDLE, LPVOID, BOOL, LPCWSTR),
    ("GetConsoleMode", BOOL, HANDLE, LPDWORD),
    ("ReleaseMutex", BOOL, HANDLE),
    ("SetInformationJobObject", BOOL, HANDLE, ctypes.c_int, LPVOID, DWORD),
    ("TerminateJobObject", BOOL, HANDLE, UINT),
):
    getattr(kernel32, _name).restype, getattr(kernel32, _name).argtypes = _result, _arguments


def checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result

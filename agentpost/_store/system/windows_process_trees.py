"""A tree of processes as a job object. Windows ends its members when its last handle closes."""

import _winapi
import ctypes
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import psutil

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
)

_CREATE_SUSPENDED = 0x4
_EXTENDED_LIMITS, _KILL_ON_JOB_CLOSE = 9, 0x2000

_create_job = declare(kernel32, "CreateJobObjectW", HANDLE, POINTER, TEXT)
_configure_job = declare(kernel32, "SetInformationJobObject", BOOL, HANDLE, DWORD, POINTER, DWORD)
_assign_to_job = declare(kernel32, "AssignProcessToJobObject", BOOL, HANDLE, HANDLE)
_terminate_job = declare(kernel32, "TerminateJobObject", BOOL, HANDLE, DWORD)


def _checked(result: int) -> int:
    if not result:
        raise last_error()
    return result


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags are set."""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", ctypes.c_uint32),
        ("working_set", ctypes.c_size_t * 2),
        ("processes", ctypes.c_uint32),
        ("affinity", ctypes.c_size_t),
        ("priorities", ctypes.c_uint32 * 2),
        ("transfers", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


class ProcessTree:
    def __init__(self, job: int) -> None:
        self._job = job
        # A process that ran before it is adopted could start a child outside the job.
        self.options: dict[str, Any] = {"creationflags": _CREATE_SUSPENDED | _winapi.CREATE_NEW_PROCESS_GROUP}

    def adopt(self, pid: int) -> None:
        process = _winapi.OpenProcess(_winapi.PROCESS_ALL_ACCESS, False, pid)
        try:
            _checked(_assign_to_job(self._job, process))
        finally:
            _winapi.CloseHandle(process)
        psutil.Process(pid).resume()

    def terminate(self) -> None:
        self.kill()  # Windows has no request to stop that every program gets.

    def kill(self) -> None:
        _checked(_terminate_job(self._job, 1))


@asynccontextmanager
async def process_tree() -> AsyncIterator[ProcessTree]:
    job, limits = _checked(_create_job(None, None)), _Limits(flags=_KILL_ON_JOB_CLOSE)
    try:
        size = ctypes.sizeof(limits)
        _checked(_configure_job(job, _EXTENDED_LIMITS, ctypes.byref(limits), size))
        yield ProcessTree(job)
    finally:
        _winapi.CloseHandle(job)

"""The time of day, and the clock for a caller's timeout."""

import sys
import time

LONGEST_SLEEP_SECONDS = 5.0
"""The system's own timers stop with the machine, so a wait with a timeout looks at `uptime` this often."""

if sys.platform == "win32":
    import ctypes

    from agentpost._store.system.windows_api import POINTER, declare, kernel32

    _TICKS_BEFORE_1970 = 116_444_736_000_000_000
    _read_ticks = declare(kernel32, "GetSystemTimePreciseAsFileTime", None, POINTER)

    def unix_nanoseconds() -> int:
        """Before Python 3.13, `time.time_ns` moves in steps of 16 ms, in which letters lose their order."""
        _read_ticks(ctypes.byref(ticks := ctypes.c_uint64()))
        return (ticks.value - _TICKS_BEFORE_1970) * 100

    def unix_seconds() -> float:
        return unix_nanoseconds() / 1e9

else:
    unix_nanoseconds, unix_seconds = time.time_ns, time.time


def uptime() -> float:
    """Unlike `time.monotonic`, this goes on while the machine sleeps."""
    if sys.platform == "win32":
        return time.monotonic()
    if sys.platform == "darwin":
        return time.clock_gettime(time.CLOCK_MONOTONIC)
    return time.clock_gettime(time.CLOCK_BOOTTIME)

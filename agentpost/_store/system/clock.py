"""The clock for a caller's timeout. Unlike `time.monotonic`, it goes on while the machine sleeps."""

import sys
import time

LONGEST_SLEEP_SECONDS = 5.0
"""The system's own timers stop with the machine, so a wait with a timeout looks at `uptime` this often."""


def uptime() -> float:
    if sys.platform == "win32":
        return time.monotonic()
    if sys.platform == "darwin":
        return time.clock_gettime(time.CLOCK_MONOTONIC)
    return time.clock_gettime(time.CLOCK_BOOTTIME)

"""How one process wakes another: a FIFO on POSIX, and a named event on Windows."""

import sys

if sys.platform == "win32":
    from agentpost._store.system.windows_doorbells import *  # noqa: F403
else:
    from agentpost._store.system.posix_doorbells import *  # noqa: F403

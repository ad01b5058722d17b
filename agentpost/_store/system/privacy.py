"""Who may use a file: its mode on POSIX, and its access control list on Windows."""

import sys

if sys.platform == "win32":
    from agentpost._store.system.windows_privacy import *  # noqa: F403
else:
    from agentpost._store.system.posix_privacy import *  # noqa: F403

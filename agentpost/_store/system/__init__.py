"""All that differs between POSIX and Windows. No module outside this package asks which system it is on.

Each topic has a POSIX and a Windows module with the same names. Those for POSIX say what the names mean.
Files and locks, which everybody needs, are here. The other topics are modules that are imported on their own.
"""

import sys

if sys.platform == "win32":
    from agentpost._store.system.windows_files import *  # noqa: F403
    from agentpost._store.system.windows_locks import *  # noqa: F403
    from agentpost._store.system.windows_names import *  # noqa: F403
else:
    from agentpost._store.system.posix_files import *  # noqa: F403
    from agentpost._store.system.posix_locks import *  # noqa: F403

"""What the system knows of other processes. Linux has /proc, and psutil asks the others."""

import sys

if sys.platform == "linux":
    from agentpost._store.system.linux_process_table import is_running, parent_and_birth, parent_and_command
else:
    from agentpost._store.system.psutil_process_table import is_running, parent_and_birth, parent_and_command

__all__ = ["is_running", "parent_and_birth", "parent_and_command"]

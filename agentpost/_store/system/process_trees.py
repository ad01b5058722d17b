"""A command and all that it starts, which outlive neither their block nor this process."""

import sys

if sys.platform == "win32":
    from agentpost._store.system.windows_process_trees import process_tree
else:
    from agentpost._store.system.posix_process_trees import process_tree

__all__ = ["process_tree"]

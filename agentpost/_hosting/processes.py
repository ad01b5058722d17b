"""Whether a host's process still runs. A command in a sandbox cannot tell; a hook or a watcher can."""

import os


def is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:  # A process that we may not signal has merely inherited the number.
        return False
    try:  # A dead process keeps its number until its parent asks after it, which some never do.
        with open(f"/proc/{pid}/stat", "rb") as file:
            return file.read().rpartition(b")")[2].split()[:1] != [b"Z"]
    except OSError:  # macOS has no /proc.
        return True

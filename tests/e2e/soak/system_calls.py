"""Stand between the library and the system calls that it makes, in every thread of this process."""

import fcntl
import os
from contextlib import ExitStack, contextmanager
from functools import partial
from unittest import mock

from agentpost._store import system

CHANGES = (
    *("open", "write", "pwrite", "truncate", "ftruncate", "fsync"),
    *("link", "rename", "unlink", "mkdir", "rmdir", "mkfifo"),
)


@contextmanager
def intercepted(handler, names=CHANGES):
    """Turn each `os.NAME(...)`, under any of its names, into `handler(NAME, the real call, ...)`."""
    with ExitStack() as patches:
        for name in names:
            module = fcntl if name == "flock" else os
            real = getattr(module, name)
            stand_in = partial(handler, name, real)
            patches.enter_context(mock.patch.object(module, name, stand_in))
            for alias in [alias for alias, bound in vars(system).items() if bound is real]:
                patches.enter_context(mock.patch.object(system, alias, stand_in))
        yield


def path_of(target, dir_fd=None):
    """Return the path that a call's first argument means, be it a path or a descriptor."""
    if isinstance(target, int):
        return os.readlink(f"/proc/self/fd/{target}")
    return os.path.join(os.getcwd() if dir_fd is None else path_of(dir_fd), target)

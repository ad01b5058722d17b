"""Watch the calls that change the disk, under their POSIX names, on any system."""

import itertools
import sys
import threading
from contextlib import contextmanager

DISK_CHANGES = {"write", "pwrite", "ftruncate", "rename", "replace", "link", "unlink", "mkdir"}

# On Windows these functions stand where POSIX has a call of `os` or `fcntl`.
_ON_WINDOWS = {
    "rename": "rename",
    "link": "link",
    "unlink": "unlink",
    "create_folder": "mkdir",
    "Bell.__init__": "rename",
    "_open": "open",
    "_take": "flock",
    "write_out": "fsync",
}


def _name_of(frame, event, called):
    if event == "c_call" and called.__module__ in ("posix", "fcntl", "nt"):
        return called.__name__
    if event == "call" and frame.f_globals.get("__name__", "").startswith("agentpost._store.system.windows"):
        return _ON_WINDOWS.get(frame.f_code.co_qualname)
    return None


@contextmanager
def before_each_disk_call(action, calls=DISK_CHANGES, *, in_new_threads=False):
    """Call `action` with the number of each call to the disk, just before it, whichever module makes it."""
    counter = itertools.count()

    def watch(frame, event, called):
        if _name_of(frame, event, called) in calls:
            action(next(counter))

    sys.setprofile(watch)
    threading.setprofile(watch if in_new_threads else None)
    try:
        yield
    finally:
        sys.setprofile(None)
        threading.setprofile(None)


def before_disk_call(number, action, calls=DISK_CHANGES, *, in_new_threads=False):
    """Do `action` just before the call to the disk with that number."""
    return before_each_disk_call(
        lambda each: each == number and action(), calls, in_new_threads=in_new_threads
    )

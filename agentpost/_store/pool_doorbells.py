"""The doorbells of a pool. A ring wakes one member that has room for a letter, and no other."""

import errno
import os
from contextlib import suppress

from agentpost._store import files

WAITING = ".waiting"
"""Ends the name of a FIFO whose member has room. Whoever rings it takes the ending off."""


def pool_folder(adapter_folder: str) -> str:
    return f"{adapter_folder}/pool"


def ring_one_member(adapter_folder: str) -> None:
    """The rename decides between senders, so two letters wake two members."""
    folder = pool_folder(adapter_folder)
    try:
        paths = [f"{folder}/{name}" for name in files.names_in(folder)]
    except OSError:
        return
    for path in paths:
        with suppress(OSError):
            if path.endswith(WAITING):
                os.rename(path, taken := path.removesuffix(WAITING))
                if _write(taken, b"!"):
                    return
            elif not path.endswith("-new"):
                _write(path, b"")  # This wakes nobody, and clears away the FIFO of a dead member.


def _write(path: str, ring: bytes) -> bool:
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    except OSError as error:
        if error.errno == errno.ENXIO:
            os.unlink(path)
        return False
    with suppress(OSError):
        os.write(descriptor, ring)
    os.close(descriptor)
    return True

"""The doorbells of a pool. A ring wakes one member that has room for a letter, and no other."""

from contextlib import suppress

from agentpost._store import files, system
from agentpost._store.system.doorbells import reach_bell

WAITING = ".waiting"
"""Ends the name of a doorbell whose member has room. Whoever rings it takes the ending off."""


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
                system.rename(path, taken := path.removesuffix(WAITING))
                if _reach(taken, ring=True):
                    return
            elif not path.endswith("-new"):
                _reach(path, ring=False)  # This clears away the doorbell of a dead member.


def _reach(path: str, *, ring: bool) -> bool:
    if (is_alive := reach_bell(path, ring=ring)) is False:
        system.unlink(path)
    return bool(is_alive)

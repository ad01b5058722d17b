"""Idempotency keys. `agents/SENDER/keys/HASH` names the letter that a key was last tried with."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from agentpost._core.ids import is_token
from agentpost._core.letters import Envelope
from agentpost._core.times import timestamp
from agentpost._store import files, system
from agentpost._store.store import Store

CALL_KEY_START = "agentpost:call:"
"""A hub's client makes such a key for each call that has none. Only that call's repeats know it."""
_PASSING = "call."
"""The files of those keys start so, so that `delete_old_call_keys` finds them."""
_CALL_KEY_SECONDS = 7 * 86400


class Key:
    """A key whose lock is held, so that only its holder can commit a letter under it."""

    def __init__(self, path: str, descriptor: int, store: Store, sender: str) -> None:
        self._path, self._descriptor, self._store, self._sender = path, descriptor, store, sender

    @property
    def short_hash(self) -> str:
        return self._path[-16:]

    def reserved_token(self) -> str | None:
        return token_in_key(files.read_open(self._descriptor))

    def history_offset(self) -> int:
        """Return where the mailbox's history ended when a claim reserved its letter."""
        offset = files.read_open(self._descriptor).partition(b" ")[2]
        return int(offset) if offset.isdigit() else 0

    def earlier_letter(self) -> Envelope | None:
        if not (token := self.reserved_token()):
            return None
        self._store.outbox.recover()
        return self._store.sent(self._sender, token)

    def reserve(self, token: str, history_offset: int | None = None) -> None:
        """Name the letter before it is sent. If it then never commits, the key is simply free again."""
        os.ftruncate(self._descriptor, 0)
        os.lseek(self._descriptor, 0, os.SEEK_SET)  # A claim reserves each letter that it tries.
        text = token if history_offset is None else f"{token} {history_offset}"
        files.write_all(self._descriptor, text.encode(), self._path)
        files.sync_together([os.path.dirname(self._path)], {self._path: self._descriptor})

    def discard(self) -> None:
        files.remove(self._path)


def token_in_key(data: bytes) -> str | None:
    token = data.partition(b" ")[0].decode(errors="replace")
    return token if is_token(token) else None


@contextmanager
def hold_key(store: Store, sender: str, key: str) -> Iterator[Key]:
    is_passing = key.removeprefix("agentpost:claim:").startswith(CALL_KEY_START)
    name = f"{_PASSING if is_passing else ''}{hashlib.sha256(key.encode()).hexdigest()}"
    path = f"{store.box(sender).keys_folder}/{name}"
    with files.locked(path) as descriptor:
        yield Key(path, descriptor, store, sender)


def delete_key_if(is_free: Callable[[], bool], path: str) -> None:
    """Leave a key that is in use, and do not wait for it."""
    if is_free():
        descriptor = files.open_creating(path)
        try:
            if files.try_lock(descriptor) and files.is_at(descriptor, path) and is_free():
                system.unlink(path)
        finally:
            files.unlock(descriptor)


def delete_old_call_keys(store: Store) -> None:
    for box in store.boxes():
        for name in files.names_in(box.keys_folder):
            if name.startswith(_PASSING):
                path = f"{box.keys_folder}/{name}"
                delete_key_if(partial(_is_old, path), path)


def _is_old(path: str) -> bool:
    signature = files.signature(path)
    return signature is not None and timestamp() - signature[0] / 1e9 > _CALL_KEY_SECONDS

"""The office's copies of attached files. They are synced before their letter commits, and outlive it.

files/TOKEN/NUMBER/NAME   a letter's own link to each of its files
files/.content/SHA256     one more link, by which a later letter finds equal content
files/.pending/TOKEN      locked by the sender from before the first copy until the letter is delivered
"""

import errno
import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from agentpost._core.errors import InvalidInput
from agentpost._core.ids import is_token
from agentpost._store import files, system
from agentpost._store.commits import entries_in
from agentpost._store.mail_folder import ANYWHERE
from agentpost._store.store import Store


class TokenInUse(InvalidInput):
    """Another letter has files under this token."""


class AttachedFiles:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._folder = f"{store.root}/files"
        self._content, self._pending = f"{self._folder}/.content", f"{self._folder}/.pending"

    @contextmanager
    def reserved(self, token: str) -> Iterator[None]:
        """Hold a letter's folder while it is filled and the letter is sent. A failed send leaves nothing."""
        for folder in (self._folder, self._content, self._pending):
            files.make_unsynced_folder(folder)
        self._remove_unused(files.names_in(self._pending))
        with files.locked(mark := f"{self._pending}/{token}"):
            self._remove_unless_kept(token)  # The relay tries a token again after a crash.
            if files.exists(f"{self._folder}/{token}"):
                raise TokenInUse("Another letter has its id.")
            try:
                files.make_unsynced_folder(f"{self._folder}/{token}")
                yield
            except BaseException:
                with suppress(OSError):  # If this fails too, the mark stays, and the next send tries again.
                    self._remove_unless_kept(token)
                    self._forget_unused_content()
                    system.unlink(mark)
                raise
            with suppress(OSError):  # The letter is sent, and its sender must be told so.
                system.unlink(mark)

    def write(self, path: str, blocks: Iterable[bytes]) -> tuple[int, str]:
        """Make one copy, and return its size and its SHA-256. `sync` puts it on the disk."""
        digest, size = hashlib.sha256(), 0
        files.make_unsynced_folder(os.path.dirname(path))
        descriptor = files.create(path, os.O_WRONLY | os.O_EXCL)
        try:
            for block in blocks:
                files.write_all(descriptor, block, path)
                digest.update(block)
                size += len(block)
            system.make_read_only(descriptor)
        finally:
            os.close(descriptor)
        try:
            self._share(path, digest.hexdigest())
        except OSError as error:
            # The copy stands alone if its twin was just removed, or has all the links that a file can have.
            if error.errno not in (errno.ENOENT, errno.EEXIST, errno.EMLINK):
                raise
            files.remove(f"{self._content}/{digest.hexdigest()}")
        return size, digest.hexdigest()

    def sync(self, token: str, paths: list[str]) -> None:
        """Shared content is synced too, because the sender that wrote it may not have got that far."""
        descriptors: dict[str, int] = {}
        try:
            for path in paths:
                descriptors[path] = system.open_file(path, os.O_RDONLY)
            above = [f"{self._folder}/{token}", self._folder, self._store.root]
            files.sync_together([*map(os.path.dirname, paths), *above], descriptors, before_commit=True)
        finally:
            for descriptor in descriptors.values():
                os.close(descriptor)

    def remove_unused(self) -> None:
        """Remove the files of letters that are gone, and what a crash has left."""
        if tokens := set(filter(is_token, files.names_in(self._folder))):
            for box in (*self._store.boxes(), *self._store.spools()):
                tokens -= box.tokens(*ANYWHERE)
        self._remove_unused({*tokens, *files.names_in(self._pending)})
        self._forget_unused_content()

    def _share(self, path: str, digest: str) -> None:
        known, twin = f"{self._content}/{digest}", f"{os.path.dirname(path)}.twin"
        if files.exists(known):
            system.link(known, twin)
            # A power cut may have torn the stored content, or a reader may have edited it.
            with files.reading(twin) as stored:
                is_intact = hashlib.file_digest(stored, "sha256").hexdigest() == digest
            if is_intact:
                system.rename(twin, path)
                return
            system.unlink(twin)
            system.unlink(known)
        system.link(path, known)

    def _remove_unused(self, tokens: Iterable[str]) -> None:
        """A token whose mark is locked belongs to a send under way, and is left alone."""
        is_synced = False
        for token in filter(is_token, tokens):
            descriptor = files.open_creating(mark := f"{self._pending}/{token}")
            try:
                if files.try_lock(descriptor) and files.is_at(descriptor, mark):
                    is_synced |= self._remove_unless_kept(token, is_synced=is_synced)
                    system.unlink(mark)
            finally:
                files.unlock(descriptor)
        if is_synced:
            self._forget_unused_content()

    def _remove_unless_kept(self, token: str, *, is_synced: bool = False) -> bool:
        """The caller holds the token's mark. True means that its files were removed."""
        store, folder = self._store, f"{self._folder}/{token}"
        if not files.exists(folder):
            return False
        store.outbox.recover()
        if token in entries_in(store.outbox.folder):  # Letters move out of the outbox, so it comes first.
            return False
        boxes = [*store.boxes(), *store.spools()]
        # A letter may move during the search, so a miss is checked once more.
        if not all(files.is_missing(box.path(shelf, token)) for box in boxes for shelf in ANYWHERE * 2):
            return False
        if not is_synced:  # A power cut must not bring a deleted letter back without its files.
            shelves = (f"{box.folder}/{shelf}" for box in boxes for shelf in ANYWHERE)
            files.sync_together(filter(files.exists, (*shelves, store.outbox.folder, self._folder)))
        system.remove_tree(folder)
        return True

    def _forget_unused_content(self) -> None:
        """Each letter has a link of its own, so a wrong guess here costs only some sharing."""
        for name in files.names_in(self._content):
            with suppress(FileNotFoundError):
                if system.stat(path := f"{self._content}/{name}").st_nlink == 1:
                    system.unlink(path)

"""Delete old letters, and remember when that last ran."""

import os
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager, suppress
from functools import cache

from agentpost._admin.log_trimming import trim_logs
from agentpost._admin.retention_schedule import lock_path
from agentpost._core.ids import is_token, series_begun_by
from agentpost._core.letters import Envelope
from agentpost._directory.other_offices import other_offices_at
from agentpost._mail.attempt_counts import forget_retries
from agentpost._mail.failure_marks import clear_failed
from agentpost._store import arrivals, files
from agentpost._store.mail_folder import ANYWHERE, EXPIRED, READ, RECEIVED, RETRACTED, SENT, MailFolder
from agentpost._store.send_keys import delete_key_if, token_in_key
from agentpost._store.store import Store

FINISHED = (READ, EXPIRED, RETRACTED, SENT)
"""The only shelves that anything is ever deleted from."""


@contextmanager
def sole_purger(store: Store, *, wait: bool) -> Iterator[bool]:
    path = lock_path(store)
    descriptor = files.lock(path) if wait else files.open_creating(path)
    try:
        yield wait or files.try_lock(descriptor)
    finally:
        files.unlock(descriptor)


def delete_thread(store: Store, holders: Mapping[Envelope, Iterable[MailFolder]]) -> None:
    """Newest first, so that what a crash leaves still has its first letter, and goes with the next run."""
    other_offices_at(store.root).close(holders)
    for letter in sorted(holders, key=lambda letter: letter.date, reverse=True):
        for box in holders[letter]:
            box.drop_deadline(letter.token)
            clear_failed(box, letter.token)
            forget_retries(box, letter.token)
            files.remove(box.withdrawal_path(letter.token))
            for shelf in FINISHED:
                files.remove(box.path(shelf, letter.token))


def delete_mailbox(store: Store, box: MailFolder) -> None:
    """Delete an agent's mail, with its text in both indexes. Other agents keep their own copies."""
    from agentpost._store.search_index import SearchIndex

    if store.spools():  # Without a spool, no letter came from another office.
        letters = (arrivals.envelope_if_sound(box, token, RECEIVED) for token in box.tokens(*RECEIVED))
        other_offices_at(store.root).close(filter(None, letters))
    with sole_purger(store, wait=True):
        _settle_deliveries(store)
        # The folder goes last: while it is there, a removal that crashed can be repeated.
        for shelf in ANYWHERE:
            for token in box.tokens(shelf):
                with suppress(IsADirectoryError):
                    files.remove(box.path(shelf, token))
        _delete_unused_thread_entries(store, frozenset())
        _delete_unused_files(store)
        SearchIndex(store.root).discard()
        box.destroy()


@contextmanager
def deleting(store: Store) -> Iterator[set[str]]:
    """Collect the tokens of deleted letters, then remove their traces, and those that a crash has left."""
    from agentpost._store.search_index import SearchIndex

    index, unfinished = SearchIndex(store.root), f"{store.root}/.purging"
    if files.exists(unfinished):
        index.discard()  # Nobody knows any more which letters it should forget.
    os.close(files.open_creating(unfinished))
    _settle_deliveries(store)
    tokens: set[str] = set()
    yield tokens
    if tokens:
        index.forget(tokens)
    files.remove(unfinished)
    _delete_unused_thread_entries(store, tokens)
    _delete_unused_files(store)
    for box in store.boxes():
        for name in files.names_in(box.keys_folder):
            _delete_key_if_free(store, box, f"{box.keys_folder}/{name}")
        trim_logs(box)


def _settle_deliveries(store: Store) -> None:
    """A finished delivery's commit could come back after a power cut, and deliver a deleted letter again."""
    with suppress(FileNotFoundError):
        files.sync_folder(store.outbox.folder)


def _delete_unused_files(store: Store) -> None:
    from agentpost._store.attached_files import AttachedFiles

    AttachedFiles(store).remove_unused()


def _delete_unused_thread_entries(store: Store, deleted: Set[str]) -> None:
    boxes = [*store.boxes(), *store.spools()]
    listed = cache(lambda: {token for box in boxes for token in box.tokens(*ANYWHERE)})

    def is_kept(token: str, sender: str) -> bool:
        # The quick checks come first. A listing can miss a letter that moves, so only its yes counts.
        return token not in deleted and (
            _is_sent(store, store.box(sender), token)
            or token in listed()
            or any(box.shelf_with(token, ANYWHERE) for box in boxes)
        )

    for folder in store.threads.entry_folders():
        for name in files.names_in(folder):
            token, sender = name.partition(".")[0], name.rpartition(".")[2]
            if is_token(token) and not is_kept(token, sender):
                files.remove(f"{folder}/{name}")
        files.remove_folder_if_empty(folder)


def _delete_key_if_free(store: Store, box: MailFolder, path: str) -> None:
    def is_free() -> bool:
        token = token_in_key(files.read(path))
        return not (
            token
            and (
                _is_sent(store, box, token) or box.is_claimed(token) or _has_rest_of_batch(store, box, token)
            )
        )

    delete_key_if(is_free, path)


def _has_rest_of_batch(store: Store, box: MailFolder, first: str) -> bool:
    """A batch's key names its first job, and is needed for as long as any of its jobs is kept."""
    if not (series := series_begun_by(first)):
        return False
    tokens = [*(letter.token for letter in store.outbox.on_the_way()), *box.tokens(SENT)]
    return any(token.startswith(series) for token in tokens)


def _is_sent(store: Store, box: MailFolder, token: str) -> bool:
    """The outbox is asked first, since that is the way in which a letter moves."""
    return bool(store.outbox.committed(token)) or not files.is_missing(box.path(SENT, token))

"""The index of conversations, so that a thread or a panel costs its own size. It can be rebuilt at any time.

`threads/FIRST/TOKEN.PARENT.SENDER` is one more link to each letter that follows the one called FIRST.
A progress note has `~` before its PARENT, so that nothing which counts replies needs to open it.

A program's reply to a batch's job lies in a results folder, whose name has `+` for the last character of
FIRST. A batch's jobs differ only in the end of their tokens, so 32 results share one folder and its sync.
Other results stay out of it, because a wait of 2.0.0 that outlives the upgrade would not find them there.
"""

import os
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

from agentpost._core.ids import has_series_mark, is_token, token_of
from agentpost._core.letters import Envelope
from agentpost._store import files
from agentpost._store.letter_files import DamagedLetter
from agentpost._store.mail_folder import ANYWHERE, MailFolder

_RESULTS = "+"


class ThreadEntry(NamedTuple):
    """A letter after the first of its thread, as its file name in the index describes it."""

    token: str
    parent: str
    """The token of the letter that this one replies to, or nothing."""
    sender: str


class Threads:
    def __init__(self, root: str, boxes: Callable[[], Iterable[MailFolder]]) -> None:
        self.folder = f"{root}/threads"
        self._whole = f"{self.folder}/.whole"
        self.boxes = boxes

    def folder_of(self, envelope: Envelope) -> str:
        """Return the folder for this letter's own entry."""
        first = token_of(envelope.thread_id)
        is_result = envelope.auto_submitted and envelope.in_reply_to == envelope.thread_id
        is_shared = is_result and not envelope.progress and has_series_mark(first)
        return self._results_folder(first) if is_shared else f"{self.folder}/{first}"

    def folders_of(self, envelope: Envelope) -> list[str]:
        """Return the folders that hold a letter's entry. Many new threads share one sync of the outer one."""
        return [self.folder_of(envelope), self.folder]

    def prepare(self, envelope: Envelope) -> str:
        """Make a letter's thread folder, and return the path of its entry there. Sync `folders_of` next."""
        folder = self.folder_of(envelope)
        try:
            files.make_unsynced_folder(folder)
        except FileNotFoundError:
            files.make_folder(self.folder)
            files.make_unsynced_folder(folder)
        parent = token_of(envelope.in_reply_to) if envelope.in_reply_to else ""
        return f"{folder}/{envelope.token}.{'~' if envelope.progress else ''}{parent}.{envelope.sender}"

    def entries(self, envelope: Envelope) -> list[ThreadEntry]:
        """Return every later letter of the thread that a letter is in, whoever may see it, in id order."""
        return _parse_entries(self._names(envelope))

    def replies(self, envelope: Envelope) -> list[ThreadEntry]:
        parent = f".{envelope.token}."
        return _parse_entries([name for name in self._names(envelope) if parent in name])

    def replies_and_notes(self, envelope: Envelope) -> tuple[list[ThreadEntry], list[ThreadEntry]]:
        """Return a letter's replies, and its progress notes, from one listing."""
        names, reply, note = self._names(envelope), f".{envelope.token}.", f".~{envelope.token}."
        notes = [name for name in names if note in name]
        return _parse_entries([name for name in names if reply in name]), _parse_entries(notes)

    def later(self, envelope: Envelope) -> list[ThreadEntry]:
        names = self._names(envelope)
        after = f"{envelope.token}/" if envelope.first_in_thread else ""
        return _parse_entries([name for name in names if name > after])

    def entry_folders(self) -> list[str]:
        names = files.names_in(self.folder)
        return [f"{self.folder}/{name}" for name in names if is_token(name) or name.endswith(_RESULTS)]

    def ensure_whole(self) -> None:
        if not files.exists(self._whole):
            self.rebuild()

    def enter(self, envelope: Envelope) -> None:
        """Make the entry that a delivery would have made."""
        if envelope.first_in_thread:
            with suppress(FileExistsError):
                os.close(files.create(self.prepare(envelope), os.O_WRONLY | os.O_EXCL))
                files.sync_together(self.folders_of(envelope))

    def rebuild(self) -> None:
        files.make_folder(self.folder)
        for box in self.boxes():
            for token in box.tokens(*ANYWHERE) if files.exists(f"{box.folder}/") else ():
                with suppress(DamagedLetter):
                    if envelope := box.envelope(token):
                        self.enter(envelope)
        files.replace(self._whole, b"")

    def _names(self, envelope: Envelope) -> Collection[str]:
        self.ensure_whole()
        first = token_of(envelope.thread_id)
        own = files.names_in(f"{self.folder}/{first}")
        if not has_series_mark(first):
            return own
        parent = f".{first}."
        # A set, because a result that was entered again may be in both folders.
        return {name for name in files.names_in(self._results_folder(first)) if parent in name}.union(own)

    def _results_folder(self, first: str) -> str:
        return f"{self.folder}/{first[:-1]}{_RESULTS}"


def _parse_entries(names: Iterable[str]) -> list[ThreadEntry]:
    return [ThreadEntry(*parts) for name in sorted(names) if len(parts := name.split(".")) == 3 and parts[0]]

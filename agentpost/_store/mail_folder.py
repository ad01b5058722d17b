"""One agent's letters. A letter's state is the folder that it lies in, and each change is one rename."""

import errno
import os
from collections.abc import Callable, Iterable
from contextlib import suppress

from agentpost._core.ids import is_token, token_of
from agentpost._core.letters import Envelope, Letter, State
from agentpost._core.names import is_remote
from agentpost._core.times import now
from agentpost._store import files, system
from agentpost._store.arrival_log import ArrivalLog
from agentpost._store.doorbells import Doorbells
from agentpost._store.history import Event, History
from agentpost._store.letter_files import DamagedLetter, Loaded, read_envelope, read_letter
from agentpost._store.light_files import revision
from agentpost._store.log_file import LogFile

UNREAD, SERVING, READ, EXPIRED, RETRACTED, SENT = "unread", "serving", "read", "expired", "retracted", "sent"
DELAYED = "delayed"
_DESTROY_TRIES = 5

# In the order in which letters move, so that a search from left to right cannot miss one.
STATE_IN = {
    UNREAD: State.UNREAD,
    SERVING: State.READ,
    READ: State.READ,
    EXPIRED: State.EXPIRED,
    RETRACTED: State.RETRACTED,
    SENT: State.SENT,
    DELAYED: State.DELAYED,
}
CLAIMED = (SERVING, READ)
# Few letters are delayed, so that shelf comes last. The second pass of a search finds one that has moved.
RECEIVED = (UNREAD, SERVING, READ, EXPIRED, RETRACTED, DELAYED)
ANYWHERE = (*RECEIVED, SENT)


def shelves_of(state: State) -> tuple[str, ...]:
    return CLAIMED if state is State.READ else (state.value,)


class MailFolder:
    """A shelf is one of the folders in `STATE_IN`."""

    def __init__(
        self,
        name: str,
        folder: str,
        outbox_folder: str,
        index: Callable[[Envelope], object],
        restore_log: Callable[["MailFolder", str], object],
    ) -> None:
        self.name = name
        self.folder = folder
        self.outbox_folder = outbox_folder
        self.index = index
        """Enters a letter that did not come through the outbox in its thread."""
        self._restore_log = restore_log
        self.adapter_folder = f"{folder}/adapter"
        self.deadlines_folder = f"{folder}/deadlines"
        self.keys_folder = f"{folder}/keys"
        self.bookmark_path = f"{folder}/adapter/next"
        self.reopened_log = LogFile(f"{folder}/adapter/reopened")
        self.doorbells = Doorbells(self.adapter_folder)
        self.history = History(f"{folder}/history.log")
        self.received_log = ArrivalLog(f"{folder}/received.log")
        self.sent_log = ArrivalLog(f"{folder}/sent.log")
        self.next_sweep = 0.0

    def create(self) -> None:
        for shelf in (UNREAD, READ, SENT):
            files.make_folder(f"{self.folder}/{shelf}")

    def destroy(self) -> None:
        """A runtime that has not yet noticed the removal may still make and remove files here."""
        for tries_left in reversed(range(_DESTROY_TRIES)):
            try:
                system.remove_tree(self.folder)
                break
            except OSError as error:
                if error.errno not in (errno.ENOTEMPTY, errno.ENOENT) or not tries_left:
                    raise
        files.sync_folder(os.path.dirname(self.folder))

    def path(self, shelf: str, token: str) -> str:
        return system.native(f"{self.folder}/{shelf}/{token}.md")

    def log_of(self, shelf: str) -> ArrivalLog:
        return self.sent_log if shelf == SENT else self.received_log

    def restored_log_of(self, shelf: str) -> ArrivalLog:
        """Use this to write. A lost record that came back after a new one would make its cursor skip that."""
        if (arrival_log := self.log_of(shelf)).may_lack_records() and files.exists(self.folder):
            self._restore_log(self, shelf)
        return arrival_log

    def tokens(self, *shelves: str) -> set[str]:
        """Return the names of the files that could be letters. Some may turn out not to be."""
        listings = [files.names_in(f"{self.folder}/{shelf}") for shelf in shelves]
        return {name[:-3] for names in listings for name in names if name[-3:] == ".md"}

    def has(self, shelf: str, token: str) -> bool:
        return files.exists(self.path(shelf, token))

    def holds_only(self, shelf: str, token: str) -> bool:
        """Say whether a shelf is empty but for this letter, without listing a backlog."""
        with suppress(FileNotFoundError), system.scandir(f"{self.folder}/{shelf}") as entries:
            return all(entry.name == f"{token}.md" or files.is_finders(entry.name) for entry in entries)
        return True

    def size(self, shelf: str, token: str) -> int:
        return files.size(self.path(shelf, token))

    def is_claimed(self, token: str) -> bool:
        return self.shelf_with(token, CLAIMED) is not None

    def shelf_with(self, token: str, shelves: tuple[str, ...] = RECEIVED) -> str | None:
        return next((shelf for shelf in _twice(shelves) if self.has(shelf, token)), None)

    def envelope(self, token: str, shelves: tuple[str, ...] = ANYWHERE) -> Envelope | None:
        return self._load(read_envelope, token, shelves)

    def letter(self, token: str, shelves: tuple[str, ...] = ANYWHERE) -> Letter | None:
        return self._load(read_letter, token, shelves)

    def letter_to_claim(self, token: str, shelf: str) -> Letter | None:
        """Read an unread letter, as it will be once it lies on `shelf`."""
        return read_letter(self.path(UNREAD, token), token, State.READ, self.path(shelf, token))

    def claim(self, token: str, shelf: str = READ, key: str = "") -> bool:
        return bool(self._step_many([token], UNREAD, shelf, Event.CLAIMED, key))

    def claim_unsynced(self, token: str, shelf: str) -> bool:
        """Claim a letter for a caller that is about to sync `shelf`, once for several claims."""
        if is_won := self.move(token, UNREAD, shelf):
            self.history.record(Event.CLAIMED, token)
        return is_won

    def claim_many(self, tokens: Iterable[str], shelf: str = READ) -> list[str]:
        """Claim letters with one sync, and return those that were won. A failure claims none."""
        return self._step_many(tokens, UNREAD, shelf, Event.CLAIMED)

    def retract_unread(self, tokens: Iterable[str]) -> list[str]:
        """Retract letters that are no replies with one sync, and return those that were still unread."""
        return self._step_many(tokens, UNREAD, RETRACTED, Event.RETRACTED)

    def retract(self, token: str) -> bool:
        """False means that it was not unread. A claimed letter is marked, never to be unread again."""
        was_unread = self._take_back(token)
        self.reopen(token)
        return was_unread

    def reopen(self, reply_token: str) -> None:
        """Have the question behind a reply watched again, because it may no longer be settled."""
        with suppress(DamagedLetter):
            reply = self.envelope(reply_token)
            if reply and reply.in_reply_to and not is_remote(self.name):
                question = token_of(reply.in_reply_to)
                self.look_again_at(question)
                self.restore_deadline(question)

    def look_again_at(self, question: str) -> None:
        """Tell briefs and waits that a question's panel has changed, although no letter arrived."""
        # The leading line break parts this record from one that a power cut has torn.
        self.reopened_log.append(f"\n{question}\n".encode())

    def _take_back(self, token: str) -> bool:
        if self._retract_unclaimed(token):
            return True
        if self.is_claimed(token) and not self.is_withdrawn(token):
            files.replace(self.withdrawal_path(token), b"")
            self.history.record(Event.RETRACTED, token)
        return self._retract_unclaimed(token)

    def _retract_unclaimed(self, token: str) -> bool:
        return any(self._step(token, shelf, RETRACTED, Event.RETRACTED) for shelf in (DELAYED, UNREAD))

    def is_withdrawn(self, token: str) -> bool:
        return files.exists(self.withdrawal_path(token))

    def withdrawal_path(self, token: str) -> str:
        return f"{self.folder}/withdrawn/{token}"

    def due_path(self, token: str) -> str:
        return f"{self.folder}/due/{token}"

    def expire(self, token: str) -> None:
        with suppress(OSError):  # The letter's own header decides; a read-only reader need not move it.
            self.move(token, UNREAD, EXPIRED)

    def release(self, token: str) -> bool:
        target = RETRACTED if self.is_withdrawn(token) else UNREAD
        if not any(self._step(token, shelf, target, Event.RELEASED) for shelf in CLAIMED):
            return False
        files.remove(self.bookmark_path)
        self.ring_again(token)
        return True

    def delay(self, token: str, shelves: tuple[str, ...]) -> bool:
        """Release a letter to `delayed/`. `delays.release_until` has recorded when it is due."""
        if not any(self._step(token, shelf, DELAYED, Event.RELEASED) for shelf in shelves):
            return False
        if self.is_withdrawn(token):
            self.move(token, DELAYED, RETRACTED)
        files.remove(self.bookmark_path)
        self.doorbells.ring()  # A sleeper learns when to wake.
        return True

    def ring_again(self, token: str, mode: str = "") -> None:
        self.restored_log_of(UNREAD).record(f"!{token} {mode}")
        self.doorbells.ring()

    def deadlines(self) -> list[str]:
        """Return the tokens of this agent's questions whose deadline nobody has dealt with yet."""
        return list(filter(is_token, files.names_in(self.deadlines_folder)))

    def drop_deadline(self, token: str) -> None:
        files.remove(f"{self.deadlines_folder}/{token}")

    def restore_deadline(self, token: str) -> None:
        """Undo `drop_deadline` for a question of this agent's, unless its deadline has passed."""
        question = self.envelope(token, (SENT,))
        if question and question.deadline and question.deadline > now():
            os.close(files.open_creating(f"{self.deadlines_folder}/{token}", os.O_RDONLY))
            files.sync_folder(self.deadlines_folder)
            self.doorbells.ring()

    def revision(self, shelf: str) -> int | None:
        return revision(f"{self.folder}/{shelf}")

    def move(self, token: str, source_shelf: str, target_shelf: str) -> bool:
        source, target = self.path(source_shelf, token), self.path(target_shelf, token)
        if files.exists(target) and (twin := files.read(source)):
            # A power cut can leave one file under both names, and renaming a link onto its twin
            # does nothing. A copy makes the rename real again.
            files.replace(target, twin)
        return files.move(source, target)

    def sync(self, shelf: str) -> None:
        files.sync_folder(f"{self.folder}/{shelf}")

    def _step(self, token: str, source: str, target: str, event: Event) -> bool:
        return bool(self._step_many([token], source, target, event))

    def _step_many(
        self, tokens: Iterable[str], source: str, target: str, event: Event, key: str = ""
    ) -> list[str]:
        moved: list[str] = []
        try:
            try:
                moved.extend(token for token in tokens if self.move(token, source, target))
            finally:
                if moved:
                    self.history.record(event, *moved, key=key)
            if moved:
                self.sync(target)
        except OSError:
            # The caller sees a failure, so nothing may have changed.
            stuck = [token for token in moved if not self._undo(token, source, target, event)]
            if stuck:
                return stuck  # A letter that is claimed for nobody would be lost.
            raise
        return moved

    def _undo(self, token: str, source: str, target: str, event: Event) -> bool:
        try:
            self.move(token, target, source)
        except OSError:
            return False
        if event is Event.CLAIMED:
            self.history.record(Event.RELEASED, token)
        return True

    def _load(
        self, read: Callable[[str, str, State], Loaded | None], token: str, shelves: tuple[str, ...]
    ) -> Loaded | None:
        for shelf in _twice(shelves) if is_token(token) else ():
            path = self.path(shelf, token)
            if found := read(path, token, STATE_IN[shelf]):
                return found
        return None


def _twice(shelves: tuple[str, ...]) -> tuple[str, ...]:
    """A release moves a letter against the order of the search, so a miss is checked once more."""
    return shelves * 2 if len(shelves) > 1 else shelves

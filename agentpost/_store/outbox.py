"""Delivery: write once, link many. docs/protocol.md lists every state.

TOKEN.commit.CRC   the letter, locked by its sender; once it matches its checksum, everybody will get it
TOKEN.to.NAME      one link for each recipient (also TOKEN.sent, TOKEN.thread and TOKEN.deadline)
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress

from agentpost._core.errors import StorageFailed
from agentpost._core.ids import is_token, token_of
from agentpost._core.letters import Envelope, Kind, Letter
from agentpost._core.names import is_remote
from agentpost._core.presence import HEARTBEAT_SECONDS
from agentpost._store import arrivals, files
from agentpost._store.commits import Commit, checksum_of, commits_in, entries_in
from agentpost._store.letter_files import DamagedLetter
from agentpost._store.letter_format import encode_letter
from agentpost._store.mail_folder import ANYWHERE, RECEIVED, SENT, UNREAD, MailFolder
from agentpost._store.thread_index import Threads
from agentpost._store.toml_files import warn_of_damage


class Outbox:
    def __init__(self, root: str, box: Callable[[str], MailFolder], threads: Threads) -> None:
        self.folder = f"{root}/outbox"
        self._box = box
        self._threads = threads
        self._recovered_at = 0.0

    def deliver(self, letter: Letter) -> StorageFailed | None:
        """Give a letter to all of its recipients, or raise and give it to none.

        A failure past the commit cannot undo the send, so it is returned, and `recover` does the rest.
        """
        if entries := entries_in(self.folder):
            self.recover()
            # Only the relay tries a token twice. Whoever clears the first try away would take this one too.
            if letter.token in entries and letter.token in entries_in(self.folder):
                raise StorageFailed(f"An earlier try at {letter.token} is still in the outbox. Try again.")
        data, boxes = encode_letter(letter), self._boxes(letter)
        for box in boxes:
            _check_writable(box)
        commit = Commit(self.folder, letter.token, checksum_of(data))
        descriptor = files.lock(commit.path)
        try:
            _write(commit, descriptor, data, _links(commit.stem, letter, boxes))
            try:
                self._distribute(letter, commit, boxes, resumed=False)
            except OSError as error:
                return files.storage_failure(error)
        finally:
            files.unlock(descriptor)
        return None

    def committed(self, token: str) -> Envelope | None:
        """Return a letter that would survive a power cut, and is still on its way."""
        commit = commits_in(self.folder).get(token)
        return self._durable_letter(commit) if commit else None

    def on_the_way(self) -> list[Envelope]:
        return list(filter(None, map(self._durable_letter, commits_in(self.folder).values())))

    def recover(self) -> None:
        """Finish what dead senders committed, and drop what they did not."""
        for token, problem in self.recover_or_explain().items():
            warn_of_damage(self.folder, f"the delivery of {token} is held up. {problem}")

    def recover_once_a_beat(self) -> None:
        """Recover, unless another of this process's consumers has just done so."""
        if time.monotonic() - self._recovered_at > HEARTBEAT_SECONDS / 2:
            self._recovered_at = time.monotonic()
            self.recover()

    def recover_or_explain(self) -> dict[str, StorageFailed]:
        """Recover, and return the entries that could not be. One that is stuck holds up no other."""
        stuck: dict[str, StorageFailed] = {}
        for token, path in sorted(entries_in(self.folder).items()):
            try:
                if is_token(token):
                    self._recover_entry(token, path)
            except OSError as error:
                stuck[token] = files.storage_failure(error)
            except DamagedLetter as damage:
                stuck[token] = damage
        return stuck

    def _distribute(
        self, letter: Envelope, commit: Commit, boxes: list[MailFolder], *, resumed: bool
    ) -> None:
        """Move each link to its place. The commit goes last, once every link is safely in its folder."""
        stem, folders = commit.stem, []
        if letter.first_in_thread:
            folders.append(_file_away(f"{stem}.thread", self._threads.prepare(letter)))
        if not is_remote(letter.sender):
            folders += _serve_sender(stem, self._box(letter.sender), letter, resumed=resumed)
        for box in boxes:
            if letter.replaces:
                _retract_replaced(box, letter)
            if _place(f"{stem}.to.{box.name}", box, UNREAD, letter, resumed=resumed):
                if letter.kind is Kind.ERROR:  # It may take the place of an answer that a quorum needed.
                    box.reopen(letter.token)
                box.doorbells.ring()
                folders.append(f"{box.folder}/{UNREAD}")
        if letter.replaces and not is_remote(letter.sender):
            self._box(letter.sender).reopen(token_of(letter.replaces))
        # Together, because a file system with a journal then covers them all in one round.
        files.sync_folders(folders)
        os.unlink(commit.path)

    def _recover_entry(self, token: str, path: str) -> None:
        try:
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        except FileNotFoundError:
            return
        try:
            if not files.try_lock(descriptor):  # All links share the one file's lock.
                return
            if not os.fstat(descriptor).st_nlink:  # Dropped meanwhile, and its sender may have begun anew.
                return
            if commit := commits_in(self.folder).get(token):
                if letter := self._durable_letter(commit):
                    self._finish(letter, commit, descriptor)
                elif files.size(commit.path):
                    self._give_up(commit)
            for name in files.names_in(self.folder):
                if name.startswith(f"{token}."):
                    files.remove(f"{self.folder}/{name}")
        finally:
            files.unlock(descriptor)

    def _finish(self, letter: Envelope, commit: Commit, descriptor: int) -> None:
        boxes = self._boxes(letter)
        if not any(box.shelf_with(letter.token) for box in boxes):  # The commit may be all that there is.
            for link in _links(commit.stem, letter, boxes):
                with suppress(FileExistsError):
                    os.link(commit.path, link)
            commit.sync(descriptor)
        self._distribute(letter, commit, boxes, resumed=True)

    def _give_up(self, commit: Commit) -> None:
        """A torn letter was never acknowledged. But one that a mailbox has was whole, and is kept."""
        if any(box.shelf_with(commit.token, ANYWHERE) for box in self._threads.boxes()):
            raise DamagedLetter(commit.path, "it was damaged after its delivery had begun")
        warn_of_damage(commit.path, "a crash cut this letter off before it was sent. It is dropped.")

    def _durable_letter(self, commit: Commit) -> Envelope | None:
        """Return None for a letter that is not written whole: not yet, or never, because of a crash."""
        with suppress(DamagedLetter):
            if letter := commit.envelope():
                # Once a mailbox has it, it was whole and synced, whatever became of that copy since.
                holders = (*self._boxes(letter), self._box(letter.sender))
                if any(box.shelf_with(letter.token, ANYWHERE) for box in holders):
                    return letter
                return letter if commit.is_whole() and commit.sync_if_there() else None
        return None

    def _boxes(self, letter: Envelope) -> list[MailFolder]:
        # Mail that came through the relay is not passed on: its own office serves the other recipients.
        names = [name for name in letter.recipients if not is_remote(name) or not is_remote(letter.sender)]
        return list(dict.fromkeys(map(self._box, names)))


def _links(stem: str, letter: Envelope, boxes: list[MailFolder]) -> list[str]:
    links = [f"{stem}.to.{box.name}" for box in boxes]
    if letter.first_in_thread:
        links.append(f"{stem}.thread")
    if not is_remote(letter.sender):
        links += [f"{stem}.sent", f"{stem}.deadline"] if letter.deadline else [f"{stem}.sent"]
    return links


def _write(commit: Commit, descriptor: int, data: bytes, links: list[str]) -> None:
    path = commit.path
    try:
        files.write_all(descriptor, data, path)
        os.fchmod(descriptor, files.LETTER_MODE)
        for link in links:
            os.link(path, link)
        commit.sync(descriptor)
    except BaseException:
        _back_out(path, links)
        raise


def _back_out(commit: str, links: list[str]) -> None:
    """The commit goes first: links without one are dropped, even if this is cut short."""
    try:
        files.remove(commit)
    except OSError as error:
        advice = "The letter may still arrive then, so look among the sent ones before you send it again."
        raise StorageFailed(f"{files.storage_failure(error)} {advice}") from error
    with suppress(OSError):
        for link in links:
            files.remove(link)


def _check_writable(box: MailFolder) -> None:
    """Refuse before the commit what would only get stuck after it."""
    folder = f"{box.folder}/{UNREAD}"
    if not os.access(f"{folder}/", os.W_OK | os.X_OK) and files.exists(folder):
        os.mkdir(f"{folder}/.probe")  # Raises the real reason.
        os.rmdir(f"{folder}/.probe")


def _serve_sender(stem: str, sender: MailFolder, letter: Envelope, *, resumed: bool) -> list[str]:
    """Claim what the letter replies to, and place its sender's copy. Return the folders to sync."""
    if letter.in_reply_to:
        sender.claim(token_of(letter.in_reply_to))
    if not _place(f"{stem}.sent", sender, SENT, letter, resumed=resumed):
        return []
    folders = [f"{sender.folder}/{SENT}"]
    if letter.deadline:
        folders.append(_file_away(f"{stem}.deadline", f"{sender.deadlines_folder}/{letter.token}"))
        sender.doorbells.ring()
    return folders


def _file_away(link: str, target: str) -> str:
    files.move(link, target)
    return os.path.dirname(target)


def _place(link: str, box: MailFolder, shelf: str, letter: Envelope, *, resumed: bool) -> bool:
    """Put one copy on its shelf and in the journal. False means that the mailbox is no more."""
    token, shelves = letter.token, (SENT,) if shelf == SENT else RECEIVED
    if resumed and box.shelf_with(token, shelves):
        files.remove(link)  # A power cut may have brought back a link that had been moved.
    else:
        try:
            files.move(link, box.path(shelf, token))
        except FileNotFoundError:
            if files.exists(box.folder):
                raise
            files.remove(link)
            return False
    if resumed:
        if not (box.shelf_with(token, ANYWHERE) and files.exists(f"{box.folder}/{shelf}")):
            return False
        if box.log_of(shelf).offset_after(token) is not None:
            return True
        arrivals.survey(box, shelves)  # A power cut may have taken older letters' records too.
    arrivals.record_arrival(box, shelf, letter)
    return True


def _retract_replaced(box: MailFolder, letter: Envelope) -> None:
    with suppress(DamagedLetter):
        replaced = box.envelope(token_of(letter.replaces or ""), RECEIVED)
        if replaced and replaced.sender == letter.sender and not is_remote(box.name):
            box.retract(replaced.token)

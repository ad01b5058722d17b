"""Delivery: write once, link many. docs/reference/protocol.md lists every state.

TOKEN.commit.CRC   the letter, locked by its sender; once it matches its checksum, everybody will get it
TOKEN.to.NAME      one link for each recipient (also TOKEN.sent, TOKEN.thread and TOKEN.deadline)
"""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress

from agentpost._core.errors import StorageFailed
from agentpost._core.ids import is_token
from agentpost._core.letters import Envelope, Letter
from agentpost._core.names import is_remote
from agentpost._core.presence import HEARTBEAT_SECONDS
from agentpost._core.telemetry import log_sent
from agentpost._store import files, system
from agentpost._store.commits import Commit, checksum_of, commits_in, entries_in
from agentpost._store.letter_files import DamagedLetter
from agentpost._store.letter_format import encode_letter
from agentpost._store.mail_folder import ANYWHERE, UNREAD, MailFolder
from agentpost._store.placing import Shipment, distribute
from agentpost._store.thread_index import Threads
from agentpost._store.toml_files import warn_of_damage

LETTERS_A_ROUND = 32
"""The most letters to give `deliver` at once. Each holds a descriptor, and more would gain little."""

_EARLIER_TRY_SECONDS = 10


class Outbox:
    def __init__(self, root: str, box: Callable[[str], MailFolder], threads: Threads) -> None:
        self.folder = f"{root}/outbox"
        self._box = box
        self._threads = threads
        self._recovered_at = 0.0
        self._senders: dict[str, int] = {}
        """By token, the id of the process that is in `deliver` with it. A forked child has another."""

    def deliver(self, *letters: Letter) -> StorageFailed | None:
        """Give letters to all of their recipients with two rounds of syncs, or raise and give them to none.

        A failure past the commit cannot undo the send, so it is returned, and `recover` does the rest.
        """
        self._clear_the_way(letters)
        texts = [encode_letter(letter) for letter in letters]
        shipments = [
            Shipment(letter, Commit(self.folder, letter.token, checksum_of(text)), self._boxes(letter))
            for letter, text in zip(letters, texts, strict=True)
        ]
        for box in {box for each in shipments for box in each.boxes}:
            _check_writable(box)
        with ExitStack() as locks:
            self._commit(shipments, texts, locks)
            log_sent(letters)
            try:
                distribute(shipments, self._box, self._threads, resumed=False)
            except OSError as error:
                return files.storage_failure(error)
        return None

    def committed(self, token: str) -> Envelope | None:
        """Return a letter that would survive a power cut, and is still on its way."""
        commit = commits_in(self.folder).get(token)
        return self._durable_letter(commit) if commit else None

    def on_the_way(self) -> list[Envelope]:
        return list(filter(None, map(self._durable_letter, commits_in(self.folder).values())))

    def replies_on_the_way(self, message_id: str) -> list[Envelope]:
        """Unlike `on_the_way`, this syncs no commit of another letter, such as those of a large batch."""
        replies = (each for each in commits_in(self.folder).values() if _replies_to(each, message_id))
        return list(filter(None, map(self._durable_letter, replies)))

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
        this_process = os.getpid()
        for token, path in sorted(entries_in(self.folder).items()):
            try:
                if self._senders.get(token) != this_process and is_token(token):
                    self._recover_entry(token, path)
            except OSError as error:
                stuck[token] = files.storage_failure(error)
            except DamagedLetter as damage:
                stuck[token] = damage
        return stuck

    def _clear_the_way(self, letters: Sequence[Letter]) -> None:
        if entries := entries_in(self.folder):
            self.recover()
            # The relay, the board and a resumed batch try a token twice. Clearing the first try would take
            # this one too.
            for token in entries.keys() & {letter.token for letter in letters}:
                self._outwait_earlier_try(token)

    def _outwait_earlier_try(self, token: str) -> None:
        """Another process may be clearing that try away just now, which takes it a moment."""
        limit = time.monotonic() + _EARLIER_TRY_SECONDS
        while (
            (path := entries_in(self.folder).get(token))
            and files.is_locked(path)
            and time.monotonic() < limit
        ):
            time.sleep(0.02)
        self.recover()
        if token in entries_in(self.folder):
            raise StorageFailed(f"An earlier try at {token} is still in the outbox. Try again.")

    def _commit(self, shipments: list[Shipment], texts: list[bytes], locks: ExitStack) -> None:
        descriptors: dict[str, int] = {}
        try:
            with files.before_sync_together():
                for shipment, text in zip(shipments, texts, strict=True):
                    path = shipment.commit.path
                    descriptor = descriptors[path] = files.lock(path)
                    locks.callback(files.unlock, descriptor)
                    self._senders[shipment.commit.token] = os.getpid()
                    locks.callback(self._senders.pop, shipment.commit.token, None)
                    files.write_all(descriptor, text, path)
                    system.make_read_only(descriptor)
                    for link in shipment.links():
                        files.link(path, link)
            files.sync_together([self.folder], descriptors)
        except BaseException:
            _back_out(shipments[: len(descriptors)])
            raise

    def _recover_entry(self, token: str, path: str) -> None:
        try:
            descriptor = system.open_file(path, system.READ_NOW)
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
        shipment = Shipment(letter, commit, self._boxes(letter))
        if not any(box.shelf_with(letter.token) for box in shipment.boxes):  # The commit may be all there is.
            for link in shipment.links():
                with suppress(FileExistsError):
                    files.link(commit.path, link)
            commit.sync(descriptor)
        distribute([shipment], self._box, self._threads, resumed=True)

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


def _replies_to(commit: Commit, message_id: str) -> bool:
    with suppress(DamagedLetter):
        letter = commit.envelope()
        return letter is not None and letter.in_reply_to == message_id
    return False


def _back_out(shipments: list[Shipment]) -> None:
    """The commits go first: links without one are dropped, even if this is cut short."""
    try:
        for each in shipments:
            files.remove(each.commit.path)
    except OSError as error:
        advice = "The letter may still arrive then, so look among the sent ones before you send it again."
        raise StorageFailed(f"{files.storage_failure(error)} {advice}") from error
    with suppress(OSError):
        for each in shipments:
            for link in each.links():
                files.remove(link)


def _check_writable(box: MailFolder) -> None:
    """Refuse before the commit what would only get stuck after it."""
    folder = f"{box.folder}/{UNREAD}"
    if not system.access(f"{folder}/", os.W_OK | os.X_OK) and files.exists(folder):
        system.create_folder(f"{folder}/.probe")  # Raises the real reason.
        system.rmdir(f"{folder}/.probe")

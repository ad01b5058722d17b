"""Files between offices. The receiver asks for each stretch, which bounds memory and the broker's store."""

import base64
import time
from collections.abc import Callable
from contextlib import suppress

import attrs

from agentpost._core.errors import InvalidInput
from agentpost._core.letters import Letter
from agentpost._mail.file_screening import GrowingFile
from agentpost._relay.wire import CHUNK_BYTES, Chunk, Fetch, Item
from agentpost._store import files, system
from agentpost._store.store import Store

_CHUNKS_A_FETCH = 8
_MOST_WAITING = 256
_STALLED_SECONDS = 3.0
_ABANDONED_SECONDS = 86400


def read_chunks(letter: Letter, fetch: Fetch) -> list[Item] | None:
    """Return the next stretch of a letter's file, or None if the office's copy is gone or cut short."""
    if fetch.number >= len(letter.files) or not (file := letter.files[fetch.number]).is_copy:
        raise InvalidInput(f"{letter.token} has no such file.")
    if files.size(file.path) != file.size:
        return None
    starts = range(fetch.offset, file.size, CHUNK_BYTES)[:_CHUNKS_A_FETCH]
    blocks = ((start, files.read_part(file.path, start, start + CHUNK_BYTES)) for start in starts)
    return [
        Chunk(fetch.token, fetch.number, start, base64.b64encode(block).decode(), start == starts[-1])
        for start, block in blocks
    ]


class Downloads:
    """The letters of one office that wait for their files. One letter's files are fetched at a time.

    What has arrived lies in `TOKEN/NUMBER`, so a transfer goes on from there after a restart.
    """

    def __init__(self, store: Store, origin: str, clock: Callable[[], float]) -> None:
        self._store, self._clock = store, clock
        self._folder = store.box(f"@{origin}").folder + "/incoming"
        self._screenings: dict[str, list[GrowingFile]] = {}
        self._waiting: dict[str, Letter] = {}
        self._active, self._progress_at = "", 0.0

    def fetch(self, letter: Letter) -> list[Item]:
        """Put a letter in line. The sender offers it again for as long as it is not confirmed."""
        if self._active != letter.token and self._clock() - self._progress_at > _STALLED_SECONDS:
            self._waiting.pop(self._active, None)  # It may have been retracted.
        if len(self._waiting) < _MOST_WAITING:
            self._waiting[letter.token] = letter
        is_its_turn = self._active == letter.token or self._active not in self._waiting
        return self._ask(letter) if is_its_turn else []

    def add(self, chunk: Chunk) -> Letter | None:
        """Store a chunk. Return its letter if the stretch that was asked for has ended."""
        letter = self._waiting.get(chunk.token)
        if not letter or chunk.number >= len(letter.files):
            return None
        path = self._path(chunk.token, chunk.number)
        if chunk.offset < (size := files.size(path)):
            return None  # A repeat must not set off a second chain of requests.
        if chunk.offset == size:
            try:
                block = base64.b64decode(chunk.data, validate=True)
            except ValueError:
                raise InvalidInput("A file's chunk is not base64.") from None
            files.append(path, block[: max(letter.files[chunk.number].size - size, 0)])
            self._progress_at = self._clock()
        return letter if chunk.ends_stretch else None

    def completed(self, letter: Letter) -> Letter | None:
        """Screen what has arrived. Once that is everything, return the letter with its downloads' paths."""
        token = letter.token
        arrived = tuple(attrs.evolve(it, path=self._path(token, n)) for n, it in enumerate(letter.files))
        screenings = self._screenings.pop(token, None)  # After any failure they must begin again.
        screenings = screenings or [GrowingFile(self._store, letter.sender, each) for each in arrived]
        for each in screenings:
            each.screen_what_is_there()
        files.make_unsynced_folder(self._folder)
        if self._next_fetch(letter):
            if token == self._active:
                self._screenings = {token: screenings}
            return None
        for file in arrived:
            files.append(file.path, b"")  # An empty file has no chunks.
        return attrs.evolve(letter, files=arrived)

    def discard(self, token: str) -> None:
        self._screenings.pop(token, None)
        with suppress(FileNotFoundError):
            system.remove_tree(f"{self._folder}/{token}")

    def finish(self, token: str) -> list[Item]:
        """Forget a letter that was confirmed or refused, and ask for the next one's files."""
        self._waiting.pop(token, None)
        self.discard(token)
        is_idle = self._waiting and self._active not in self._waiting
        return self._ask(next(iter(self._waiting.values()))) if is_idle else []

    def discard_abandoned(self) -> None:
        for token in files.names_in(self._folder):
            if time.time() - system.stat(f"{self._folder}/{token}").st_mtime > _ABANDONED_SECONDS:
                self.discard(token)

    def _ask(self, letter: Letter) -> list[Item]:
        self._active, self._progress_at = letter.token, self._clock()
        return list(filter(None, [self._next_fetch(letter)]))

    def _next_fetch(self, letter: Letter) -> Fetch | None:
        for number, file in enumerate(letter.files):
            if (size := files.size(self._path(letter.token, number))) < file.size:
                return Fetch(letter.token, number, size)
        return None

    def _path(self, token: str, number: int) -> str:
        return f"{self._folder}/{token}/{number}"

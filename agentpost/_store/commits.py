"""A letter's commit: `outbox/TOKEN.commit.CRC`, which counts once it matches the checksum in its name."""

import os
from typing import NamedTuple

from agentpost._core.letters import Envelope, State
from agentpost._store import files, system
from agentpost._store.letter_files import read_envelope


class Commit(NamedTuple):
    folder: str
    token: str
    checksum: str

    @property
    def stem(self) -> str:
        """What the names of the letter's links begin with."""
        return f"{self.folder}/{self.token}"

    @property
    def path(self) -> str:
        return f"{self.stem}.commit.{self.checksum}"

    def envelope(self) -> Envelope | None:
        return read_envelope(self.path, self.token, State.SENT)

    def is_whole(self) -> bool:
        return checksum_of(files.read(self.path)) == self.checksum

    def sync(self, descriptor: int) -> None:
        files.sync_together([self.folder], {self.path: descriptor})

    def sync_if_there(self) -> bool:
        try:
            descriptor = system.open_file(self.path, os.O_RDONLY)
        except FileNotFoundError:
            return False
        try:
            self.sync(descriptor)
        finally:
            os.close(descriptor)
        return True


def checksum_of(data: bytes) -> str:
    import zlib  # Readers and hooks write no letters.

    return f"{zlib.crc32(data):08x}"


def commits_in(folder: str) -> dict[str, Commit]:
    parts = (name.partition(".commit.") for name in files.names_in(folder))
    return {token: Commit(folder, token, checksum) for token, _, checksum in parts if checksum}


def entries_in(folder: str) -> dict[str, str]:
    """Return, for each token in the outbox, the path whose lock stands for it.

    That is its commit, whose name sorts first. In a copied office the links are separate files.
    """
    names = sorted(files.names_in(folder), reverse=True)
    return {name.partition(".")[0]: f"{folder}/{name}" for name in names}

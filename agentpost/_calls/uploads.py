"""The files that a client has uploaded for its next send. They are all that it can attach."""

import asyncio
import os
import re
import time
from collections.abc import AsyncIterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import anyio
import attrs

from agentpost._core.checks import MAX_ATTACHMENTS, MAX_FILE_BYTES
from agentpost._core.conversion import from_data
from agentpost._core.errors import AgentPostError, Forbidden, InvalidInput, TooLarge
from agentpost._core.letters import Attachment
from agentpost._mail.batch_jobs import Question
from agentpost._store import files, system

_KEPT_SECONDS = 3600
_SWEEP_SECONDS = 60


@attrs.frozen
class _Reference:
    upload: str
    name: str
    source: str
    sha256: str


class Uploads:
    """An upload is not synced. The send copies it, and checks it against the sender's digest."""

    def __init__(self, root: str) -> None:
        self._folder = f"{root}/uploads"
        self._next_sweep = 0.0

    async def receive(self, holder: str, blocks: AsyncIterable[bytes]) -> str:
        """Store a stream for the token that `holder` names, and return the upload's id."""
        upload = os.urandom(16).hex()
        path, size = self._path(holder, upload), 0
        try:
            await anyio.to_thread.run_sync(self._remove_abandoned)
            async with anyio.wrap_file(open(files.create(path, os.O_WRONLY), "wb")) as file:
                async for block in blocks:
                    if (size := size + len(block)) > MAX_FILE_BYTES:
                        raise TooLarge(f"A file is over the limit of {MAX_FILE_BYTES >> 20} MiB.")
                    await file.write(block)
        except BaseException as error:
            files.remove(path)
            if isinstance(error, OSError):
                raise files.storage_failure(error) from error
            raise
        asyncio.get_running_loop().call_later(_KEPT_SECONDS, files.remove, path)
        return upload

    def attachments(self, holder: str, references: Any) -> list[Attachment]:
        """Return what a client's `attachments` stand for."""
        if not references:
            return []
        if not (isinstance(references, list) and all(isinstance(each, dict) for each in references)):
            raise Forbidden("A token may attach only what it has uploaded, and no path on the hub's machine.")
        named = [from_data(each, _Reference) for each in references[: MAX_ATTACHMENTS + 1]]
        return [
            Attachment(self._path(holder, it.upload), it.name, it.source, sha256=it.sha256) for it in named
        ]

    @contextmanager
    def attaching(self, holder: str, given: dict[str, Any]) -> Iterator[None]:
        """Put uploads into a call's arguments, and then remove them. A call that is cut off keeps them."""
        if found := self.attachments(holder, given.get("attachments")):
            given["attachments"] = found
        with _removing(found):
            yield

    @contextmanager
    def attaching_to_jobs(self, holder: str, jobs: Any) -> Iterator[list[Question]]:
        """Yield a batch's jobs with their uploads, which are then removed in the same way."""
        if not (isinstance(jobs, list) and all(isinstance(each, dict) for each in jobs)):
            raise InvalidInput("The jobs must be a list of objects.")
        found = [self.attachments(holder, each.get("attachments")) for each in jobs]
        with _removing([file for attached in found for file in attached]):
            yield [
                Question(job.get("body", ""), data=job.get("data"), attachments=attached)
                for job, attached in zip(jobs, found, strict=True)
            ]

    def _path(self, holder: str, upload: str) -> str:
        if not re.fullmatch("[0-9a-f]{32}", upload):
            raise Forbidden(f"{upload!r:.80} is not the id of an upload.")
        return f"{self._folder}/{holder.encode().hex()}.{upload}"

    def _remove_abandoned(self) -> None:
        """A batch uploads thousands of files in a row, so not every upload looks at all the others."""
        if time.monotonic() < self._next_sweep:
            return
        self._next_sweep = time.monotonic() + _SWEEP_SECONDS
        for name in files.names_in(self._folder):
            with suppress(FileNotFoundError):
                if time.time() - system.stat(path := f"{self._folder}/{name}").st_mtime > _KEPT_SECONDS:
                    system.unlink(path)


@contextmanager
def _removing(uploads: list[Attachment]) -> Iterator[None]:
    try:
        yield
    except AgentPostError:
        remove_uploads(uploads)
        raise
    remove_uploads(uploads)


def remove_uploads(uploads: list[Attachment]) -> None:
    for each in uploads:
        with suppress(OSError):  # The send's own outcome matters more, and a later upload clears this one.
            system.unlink(each.path)

"""Files to and from a hub. Only a call that has some imports this."""

import hashlib
import json
import os
import re
import stat
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from http.client import HTTPResponse, IncompleteRead

import attrs

from agentpost._core.errors import HubUnreachable, InvalidInput, NotFound, StorageFailed
from agentpost._core.ids import token_of
from agentpost._core.letters import Attachment, Letter
from agentpost._mail.attaching import check_attachments, read_blocks, refuse_folders
from agentpost._mail.drafts import Attachments
from agentpost._mail.file_screening import BLOCK_BYTES
from agentpost._remote.link import Frame, Link
from agentpost._store import files, system
from agentpost._store.storable_names import storable_name
from agentpost._store.system import privacy

_KEPT_SECONDS = 7 * 86400


def upload_all(link: Link, attachments: Attachments) -> list[Frame]:
    """Return what stands for these files in a call."""
    return [_upload(link, each) for each in check_uploads(attachments)]


def check_uploads(attachments: Attachments) -> tuple[Attachment, ...]:
    refuse_folders(attached := check_attachments(attachments), "the hub")
    return attached


def with_local_files(link: Link, letter: Letter) -> Letter:
    """Download a letter's files, unless this machine has them, and return it with their paths here."""
    try:
        local = tuple(
            _download(link, f"/files/{token_of(letter.message_id)}/{number}", each) if each.is_copy else each
            for number, each in enumerate(letter.files)
        )
    except (HubUnreachable, StorageFailed) as error:  # The letter may be claimed, so its reader needs its id.
        cause = str(error).replace(" Nothing was changed.", "")
        raise type(error)(
            f"The files of {letter.token} did not arrive. Read it again by its id. {cause}"
        ) from None
    return attrs.evolve(letter, attachments=tuple(each.path for each in local), files=local)


def _upload(link: Link, file: Attachment) -> Frame:
    digest = hashlib.sha256()

    def blocks() -> Iterator[bytes]:
        nonlocal digest
        digest = hashlib.sha256()
        for block in read_blocks(file.path):
            digest.update(block)
            yield block

    upload = link.transfer("/uploads", lambda response: json.load(response)["upload"], blocks)
    sha256 = file.sha256 or digest.hexdigest()
    return {"upload": upload, "name": file.name, "source": file.source, "sha256": sha256}


@files.reports_storage_failure
def _download(link: Link, route: str, file: Attachment) -> Attachment:
    if not re.fullmatch("[0-9a-f]{64}", file.sha256):
        raise InvalidInput("The hub gave a file's digest that is no SHA-256.")
    folder = f"{_downloads()}/{file.sha256}"
    local = attrs.evolve(file, path=system.native(f"{folder}/{storable_name(file.name)}"))
    files.make_unsynced_folder(folder)
    system.utime(folder)
    if not _is_whole(local.path, file):
        _remove_unused(os.path.dirname(folder))
        with suppress(NotFound):  # As on the hub's own machine, the path of a lost copy leads nowhere.
            link.transfer(route, partial(_save, local))
    return local


def _save(file: Attachment, response: HTTPResponse) -> None:
    """A failure of the disk is no `OSError` here, which the link would take for its own."""
    reporting = files.reports_storage_failure
    partial_path = f"{os.path.dirname(file.path)}/.{os.urandom(6).hex()}.part"
    descriptor = reporting(files.create)(partial_path, os.O_WRONLY | os.O_EXCL)
    try:
        left = file.size
        while left > 0 and (block := response.read(min(left, BLOCK_BYTES))):
            reporting(files.write_all)(descriptor, block, partial_path)
            left -= len(block)
        if response.length and left:
            raise IncompleteRead(b"", left)
        if not _is_whole(partial_path, file):
            raise StorageFailed(f"The hub's copy of {file.name} is damaged.")
        system.make_read_only(descriptor)
        system.rename(partial_path, file.path)
    finally:
        os.close(descriptor)
        files.remove(partial_path)


def _is_whole(path: str, file: Attachment) -> bool:
    with suppress(FileNotFoundError), files.reading(path) as content:
        return hashlib.file_digest(content, "sha256").hexdigest() == file.sha256
    return False


def _downloads() -> str:
    """The hosts' sandboxes allow writes to the temporary folder, but not to the home."""
    folder = f"{tempfile.gettempdir()}/agentpost-files-{privacy.user_id()}"
    files.make_unsynced_folder(folder)
    is_folder = stat.S_ISDIR(system.lstat(folder).st_mode)
    if not (is_folder and privacy.is_own(folder)) or privacy.access_of_others(folder):
        raise StorageFailed(f"{folder} is not a folder of yours alone. Remove it, or set TMPDIR.")
    return folder


def _remove_unused(downloads: str) -> None:
    for name in files.names_in(downloads):
        with suppress(FileNotFoundError):
            if time.time() - system.stat(folder := f"{downloads}/{name}").st_mtime > _KEPT_SECONDS:
                system.remove_tree(folder)

"""Check what a sender attaches, and copy its files into the office. Only such a send imports this."""

import hashlib
import os
import stat
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from itertools import islice, starmap

import attrs

from agentpost._core import checks
from agentpost._core.errors import InvalidInput, TooLarge
from agentpost._core.letters import Attachment, Letter
from agentpost._mail.drafts import Attachments
from agentpost._mail.file_screening import BLOCK_BYTES, screened
from agentpost._store import system
from agentpost._store.attached_files import AttachedFiles
from agentpost._store.letter_format import path_of_copy
from agentpost._store.store import Store, absolute_path

_SPECIAL = {stat.S_IFIFO: "a pipe", stat.S_IFSOCK: "a socket"}


class ContentDiffers(InvalidInput):
    """A file is not what its `Attachment` says that it is."""


def check_attachments(given: Attachments) -> tuple[Attachment, ...]:
    """Refuse all that can be refused without reading. The paths that are returned are still the sender's."""
    return tuple({each.path: each for each in starmap(_examine, _listed(given))}.values())


def with_screened_files(store: Store, letter: Letter) -> Letter:
    """Screen a letter's files ahead of their copying. The digests keep a later change from being sent."""

    def screen(file: Attachment) -> Attachment:
        with closing(read_blocks(file.path)) as blocks:
            sha256 = _digest(screened(store, letter.sender, file.name, blocks))
        _check_content(file, sha256)
        return attrs.evolve(file, sha256=sha256)

    return _with_files(letter, tuple(screen(each) if each.is_copy else each for each in letter.files))


def are_same_files(given: Attachments, stored: tuple[Attachment, ...]) -> bool:
    """Compare by name and content. An `Attachment` that knows its digest is not opened."""

    def identity(file: Attachment) -> tuple[str, str]:
        return file.name, (file.sha256 or _digest(read_blocks(file.path))) if file.is_copy else file.path

    found = (it if it and it.sha256 else _examine(path, it) for path, it in _listed(given))
    return [*map(identity, {each.path: each for each in found}.values())] == [*map(identity, stored)]


def refuse_folders(attached: tuple[Attachment, ...], reader: str) -> None:
    for each in attached:
        if not each.is_copy:
            raise InvalidInput(
                f"{each.path} is a folder on this machine, which {reader} cannot open. "
                "Attach its files, or an archive of it."
            )


@contextmanager
def with_copies(store: Store, letter: Letter, *, is_screened: bool = False) -> Iterator[Letter]:
    """Yield the letter with durable copies in place of the sender's files. Deliver it inside the block."""
    if not any(each.is_copy for each in letter.files):
        yield _with_files(letter, letter.files) if letter.files else letter
        return
    stored = AttachedFiles(store)

    def copy(number: int, original: Attachment) -> Attachment:
        path = path_of_copy(store.root, letter.token, number, original.name)
        with closing(read_blocks(original.path)) as blocks:
            passed = blocks if is_screened else screened(store, letter.sender, original.name, blocks)
            size, sha256 = stored.write(path, passed)
        _check_content(original, sha256)
        return attrs.evolve(original, path=path, size=size, sha256=sha256)

    with stored.reserved(letter.token):
        attached = tuple(copy(*each) if each[1].is_copy else each[1] for each in enumerate(letter.files))
        stored.sync(letter.token, [each.path for each in attached if each.is_copy])
        yield _with_files(letter, attached)


def read_blocks(path: str) -> Generator[bytes, None, None]:
    """Yield a file's content, and raise at its end if that was not one version of it."""
    with _reading(path):
        descriptor = system.open_file(path, system.READ_NOW)  # It may have become a pipe since its check.
        try:
            before, size = os.fstat(descriptor), 0
            _check_file(path, before)
            while block := os.read(descriptor, BLOCK_BYTES):
                _check_size(path, size := size + len(block))
                yield block
            after = os.fstat(descriptor)
        finally:
            os.close(descriptor)
    if (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns):
        raise InvalidInput(
            f"The attachment {path} changed while it was being copied, so it was not sent. "
            "Wait until it is finished, or attach a copy of it."
        )


def _listed(given: Attachments) -> list[tuple[str, Attachment | None]]:
    try:
        several = [given] if isinstance(given, str | os.PathLike) else given
        listed = [
            (os.fspath(each), each if isinstance(each, Attachment) else None)
            for each in islice(several, checks.MAX_ATTACHMENTS + 1)
        ]
    except TypeError:
        raise InvalidInput("The attachments must be paths.") from None
    if len(listed) > checks.MAX_ATTACHMENTS:
        raise TooLarge(f"A letter takes at most {checks.MAX_ATTACHMENTS} attachments. Attach their folder.")
    return listed


def _digest(blocks: Iterator[bytes]) -> str:
    digest = hashlib.sha256()
    for block in blocks:
        digest.update(block)
    return digest.hexdigest()


def _check_content(file: Attachment, sha256: str) -> None:
    if file.sha256 not in ("", sha256):
        raise ContentDiffers(f"The attachment {file.name} is no longer what was first sent.")


def _with_files(letter: Letter, attached: tuple[Attachment, ...]) -> Letter:
    return attrs.evolve(letter, attachments=tuple(each.path for each in attached), files=attached)


def _examine(typed: str, earlier: Attachment | None) -> Attachment:
    """An `Attachment` that is sent on keeps its name and its source."""
    if "\0" in checks.check_text(typed, "path", checks.MAX_PATH):
        raise InvalidInput("An attachment's path holds a NUL character. Check the path.")
    if not typed:
        raise InvalidInput("An attachment's path is blank. Name a file or a folder.")
    path = checks.check_text(os.path.normpath(absolute_path(typed)), "path", checks.MAX_PATH)
    source = checks.check_text(earlier.source, "source", checks.MAX_PATH) if earlier else path
    name = checks.check_file_name(earlier.name) if earlier and earlier.is_copy else os.path.basename(path)
    with _reading(path):
        status = system.stat(path)
    if stat.S_ISDIR(status.st_mode):
        return Attachment(path, name, source, "folder")
    _check_file(path, status)
    return Attachment(path, name, source, "file", status.st_size, earlier.sha256 if earlier else "")


def _check_file(path: str, status: os.stat_result) -> None:
    if not stat.S_ISREG(status.st_mode):
        kind = _SPECIAL.get(stat.S_IFMT(status.st_mode), "a device")
        raise InvalidInput(f"The attachment {path} is {kind}. Save its content to a file, and attach that.")
    _check_size(path, status.st_size)


def _check_size(path: str, size: int) -> None:
    if size > checks.MAX_FILE_BYTES:
        raise TooLarge(
            f"The attachment {path} is over the limit of {checks.MAX_FILE_BYTES >> 20} MiB. "
            "Compress or split it, or attach its folder, which is not copied."
        )


@contextmanager
def _reading(path: str) -> Iterator[None]:
    """A file that cannot be read is the sender's mistake, and no failure of the office's disk."""
    try:
        yield
    except FileNotFoundError:
        raise InvalidInput(f"The attachment {path} does not exist. Check the path.") from None
    except OSError as error:
        raise InvalidInput(f"The attachment {path} cannot be read: {error.strerror}.") from None

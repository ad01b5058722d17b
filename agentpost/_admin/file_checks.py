"""Health checks on the office's files. Each failure comes with its remedy; nothing is repaired or deleted."""

import errno
import os
import stat
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from agentpost._core.errors import AgentPostError
from agentpost._core.findings import Finding
from agentpost._store import files, system
from agentpost._store.letter_files import DamagedLetter, read_letter
from agentpost._store.mail_folder import ANYWHERE, STATE_IN, MailFolder
from agentpost._store.store import Store
from agentpost._store.system import privacy

_MOST_SHOWN = 20


def scratch_root(store: Store) -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix=".probe-", dir=store.root)


def permissions(store: Store, boxes: Iterable[MailFolder] | None, *, letters: bool) -> list[Finding]:
    """Check the whole office, or its top and these mailboxes. A private folder also guards its letters."""
    walk = partial(_walk, letters=letters)
    top = [store.root, store.outbox.folder, store.config.path]
    paths = walk(store.root) if boxes is None else [*top, *(p for box in boxes for p in walk(box.folder))]
    remedy = f"Run `{privacy.command_to_close_office(store.root)}` as the office's owner."
    problems = (
        f"{system.native(path)} {problem}" for path in paths if (problem := _permission_problem(path))
    )
    return findings("permissions", problems, remedy, "only the owner can read and write")


def profiles(store: Store, names: Iterable[str]) -> list[Finding]:
    def problems() -> Iterator[str]:
        loads: list[Callable[[], object]] = [partial(store.registry.profile, name) for name in names]
        for load in (*loads, store.registry.groups):
            try:
                load()
            except (AgentPostError, OSError) as error:
                yield str(error)

    remedy = "Mend the file, or write a profile anew with `agentpost profile-register NAME`."
    return findings("profiles", problems(), remedy, "profiles and groups are readable")


def letters(boxes: Iterable[MailFolder]) -> list[Finding]:
    problems = (problem for box in boxes for shelf in ANYWHERE for problem in _damage_on(box, shelf))
    remedy = "The file is skipped and kept. Restore it from a backup, or move it out of the office."
    return findings("letters", problems, remedy, "every letter is readable")


def outbox(store: Store) -> list[Finding]:
    stuck = (f"{token}: {failure}" for token, failure in store.outbox.recover_or_explain().items())
    remedy = "Mend the cause. The next send or listing finishes the delivery."
    return findings("outbox", stuck, remedy, "no delivery is held up")


def findings(check: str, problems: Iterable[str], remedy: str, all_clear: str) -> list[Finding]:
    found = list(problems)
    if len(found) > _MOST_SHOWN:
        found[_MOST_SHOWN:] = [f"and {len(found) - _MOST_SHOWN} more"]
    return [Finding(check, False, problem, remedy) for problem in found] or [Finding(check, True, all_clear)]


def _walk(top: str, *, letters: bool) -> Iterator[str]:
    yield top
    for folder, subfolders, names in system.walk(top):
        yield from (f"{folder}/{name}" for name in (*subfolders, *names) if not files.is_finders(name))
        if not letters and "profile.toml" in names:
            subfolders[:] = [name for name in subfolders if name not in ANYWHERE]


def _permission_problem(path: str) -> str | None:
    try:
        mode, granted = system.stat(path).st_mode, privacy.access_of_others(path)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ELOOP):
            return None
        return f"cannot be examined: {error.strerror}"
    if granted:
        return f"is open to other users ({granted})"
    needed = os.R_OK | os.W_OK | os.X_OK if stat.S_ISDIR(mode) else os.R_OK
    return (
        None if system.access(path, needed) or not files.exists(path) else "cannot be read and written by you"
    )


def _damage_on(box: MailFolder, shelf: str) -> Iterator[str]:
    for name in sorted(files.names_in(f"{box.folder}/{shelf}")):
        path = system.native(f"{box.folder}/{shelf}/{name}")
        try:
            if not name.endswith(".md"):
                yield f"{path} is no letter: its name does not end in .md"
            elif os.path.islink(path) and not os.path.exists(path):
                yield f"{path} is no letter: it is a link that leads nowhere"
            else:
                read_letter(path, name.removesuffix(".md"), STATE_IN[shelf])
        except DamagedLetter as damage:
            yield str(damage)

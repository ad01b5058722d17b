"""Judge what an interrupted operation left, by what a user of the office then sees."""

import re
import shutil
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from unittest import mock

from agentpost import (
    AgentRuntime,
    Directory,
    Mailbox,
    OfficeBoard,
    PostOffice,
    State,
    UnsupportedFormat,
)
from agentpost.hosting import HostSession
from tests.e2e.soak import leaks

_ID = re.compile(r"\b(?:[0-9A-Z]{26}|t-[0-9a-f]{12})\b")


class Judge:
    """Knows the office before an operation and after an undisturbed one, as `view` shows them."""

    def __init__(self, operation, call, root):
        self._operation, self._call, self._root = operation, call, root
        self._numbers = count()
        with self.copy() as office:
            self.before = view(office)
        with self.copy() as office:
            call(office)
            self.after = view(office)
            self._remains = len(leaks.remains_of_mail(office))

    @contextmanager
    def place(self):
        """Lend a root that was never used, since the library remembers what it has read at each."""
        folder = self._root.parent.with_name(f"copy-{next(self._numbers)}")
        folder.mkdir()
        yield folder / self._root.name
        shutil.rmtree(folder)

    @contextmanager
    def copy(self):
        with self.place() as office:
            if self._root.exists():
                shutil.copytree(self._root, office)
            yield office

    def expect_done(self, office):
        assert view(office) == self.after, "it was acknowledged, so it must have happened"
        if not self._operation.is_durable:
            self._call(office)  # Housekeeping may leave something to its next run.
        self._expect_tidy(office)

    def expect_refused(self, office):
        if not self._operation.is_repeatable:
            assert view(office) == self.before, "it reported a failure, so nothing may have happened"
        self.expect_done_or_not(office)

    def expect_done_or_not(self, office):
        seen = view(office)
        if self._operation.is_atomic and seen != self.before:
            assert seen == self.after, "it must happen whole or not at all"
        if self._operation.is_repeatable or seen == self.before:
            self._call(office)
            assert view(office) == self.after, "a second try must complete it, once"
        self._expect_tidy(office)

    def _expect_tidy(self, office):
        assert not list(office.glob("outbox/*")), "the outbox must end up empty"
        assert len(remains := leaks.remains_of_mail(office)) <= self._remains, f"left behind: {remains}"


@contextmanager
def without_flushes():
    """These suites decide for themselves what is durable, so they need not wait for the real disk."""
    with mock.patch("os.fsync", lambda descriptor: None):
        yield


def view(root):
    """Return all that the office shows, without its ids and times, which differ from run to run."""
    try:
        profiles = (directory := Directory(root)).profiles()
    except UnsupportedFormat:
        return {"office": "unsupported"}
    board = OfficeBoard(root)
    board.sweep()
    names = [profile.name for profile in profiles]
    for name in names:
        if any(root.glob(f"agents/{name}/serving/*")):
            AgentRuntime(name, root=root).start().close()
    return {
        **{
            f"{name}'s {state} mail": _mail(Mailbox(name, root=root), state)
            for name in names
            for state in State
        },
        "past the cursor": _past_the_cursor(root),
        "spooled": len(list(root.glob("offices/*/unread/*"))),
        "retired": [path.parent.name for path in root.glob("offices/*/retired")],
        "profiles": profiles,
        "notes": [directory.presence(name).note for name in names],
        "paused": [name for name in names if directory.presence(name).paused],
        "let go": [bool(path.read_text()) for path in root.glob("agents/*/resumed")],
        "failed": [[each.reason for each in Mailbox(name, root=root).failed()] for name in names],
        "the human's": list(filter(directory.is_humans, names)),
        "tokens": sorted(path.parent.name for path in root.glob("agents/*/token") if path.read_text()),
        "deadlines": len(list(root.glob("agents/*/deadlines/*"))),
        "groups": directory.groups(),
        "settings": PostOffice(root).settings,
        "session": HostSession("claude", "session", root=root).agent,
        "tasks": [
            (it.title, it.status, it.owner or it.assignee, it.result, len(it.history)) for it in board.tasks()
        ],
        "locks": [(lock.path, lock.owner) for lock in board.locks()],
    }


def _past_the_cursor(root):
    """A cursor may repeat a letter, and must skip none, so only what came after it is returned."""
    if not (root / "cursor").exists():
        return None
    mailbox = Mailbox("bob", root=root)
    bodies = (mailbox.read(it.token).body for it in mailbox.list(since=(root / "cursor").read_text()))
    return [body for body in bodies if body != "Letter 0"]


def _files(letter):
    return [(each.name, Path(each).read_bytes()) for each in letter.files]


def _mail(mailbox, state):
    letters = [mailbox.read(envelope.token) for envelope in mailbox.list(state)]
    return sorted(
        (it.sender, it.recipients, it.kind, _ID.sub("ID", it.text), len(mailbox.thread(it.token)), _files(it))
        for it in letters
    )

"""What the tests of mail share."""

import os
import re
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import Future
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest

from agentpost import AgentPostError, Mailbox
from tests.library.children import crashes, die, exit_code, fork, is_killed_at, race  # noqa: F401
from tests.library.disk_calls import DISK_CHANGES, before_disk_call  # noqa: F401

CLOCK_STEP = timedelta(milliseconds=32)
"""By this much `datetime.now` may lag on Windows."""
LONG = 30
"""Seconds to wait for what must happen. Only a failing test waits that long."""
BRIEFLY = 0.1
"""Seconds to wait for what must not happen."""

may_fork = pytest.mark.filterwarnings("ignore:.*use of fork.*:DeprecationWarning")


@contextmanager
def refused(code, *phrases):
    """Expect an error with this code, whose message holds each of the phrases."""
    with pytest.raises(AgentPostError) as caught:
        yield caught
    assert caught.value.code == code, caught.value
    for phrase in phrases:
        assert with_slashes(phrase) in with_slashes(caught.value)


def with_slashes(text):
    """Return a text in which paths read the same on every system."""
    return str(text).replace(os.sep, "/")


def ids(items):
    return [each.message_id for each in items]


def letters(name, state="unread", root=None):
    mailbox = Mailbox(name, root=root)
    return [mailbox.read(envelope.message_id) for envelope in mailbox.list(state)]


def bodies(name, state="unread", root=None):
    return [letter.body for letter in letters(name, state, root)]


def snapshot(folder):
    """Return all that is in a folder, to show that a call left it untouched."""
    return {path: (path.stat().st_mode, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


def stored_mail(root):
    return sorted([*root.rglob("*.md"), *root.glob("outbox/*")])


def assert_quiet(runtime):
    with pytest.raises(TimeoutError):
        runtime.get(timeout=BRIEFLY)


def by_hand(token, body="By hand.", date=None, **headers):
    """Return a letter from alice to bob as another program would write it."""
    lines = {
        "Message-ID": f"<{token}@agentpost.local>",
        "Date": date or datetime.now(UTC).isoformat(),
        "From": "alice",
        "To": "bob",
        **{name.replace("_", "-"): value for name, value in headers.items()},
    }
    return "".join(f"{name}: {value}\n" for name, value in lines.items()) + f"\n{body}"


def drop(root, token, **parts):
    """Put a letter into bob's mailbox as `cp` would, with no doorbell and no journal."""
    path = root / f"agents/bob/unread/{token}.md"
    path.write_text(by_hand(token, **parts), encoding="utf-8", newline="")
    return path


def writable(path):
    """Return the path of a stored letter that a test is about to change."""
    path.chmod(0o600)
    return path


def let_pass(root, **duration):
    """Move all that has happened in an office into the past. No runtime may be running."""
    age = timedelta(**duration)

    def earlier(header):
        return f"{header[1]}: {(datetime.fromisoformat(header[2]) - age).isoformat()}"

    # Copies of a letter may be links to one file, which must move only once.
    for path in {path.stat().st_ino: path for path in root.glob("agents/*/*/*.md")}.values():
        head, gap, body = path.read_bytes().partition(b"\n\n")
        head = re.sub(r"(?m)^(Date|Expires|X-Agent-Deadline): (.*)$", earlier, head.decode())
        writable(path).write_bytes(head.encode() + gap + body)
    for path in root.glob("agents/*/history.log"):
        path.unlink()


def in_background(work, *arguments, **options):
    future = Future()

    def run():
        try:
            future.set_result(work(*arguments, **options))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def is_asleep(thread):
    """Say whether a thread has looked for mail, found none, and gone to sleep on its doorbell."""
    frame = sys._current_frames().get(thread.ident)
    return frame is not None and frame.f_code.co_name == "sleep_on_any"


def is_listening_for_answers():
    """Say whether a wait has looked for its answers, found too few, and is going to sleep."""
    return any(thread.name == "agentpost-answers" for thread in threading.enumerate())


@contextmanager
def process(code):
    """Run Python that has the library's names, and return once it has printed a line."""
    program = "import anyio, os, sys\nfrom agentpost import *\n" + textwrap.dedent(code)
    with subprocess.Popen(
        [sys.executable, "-uc", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:
        try:
            assert child.stdout.readline()
            yield child
        finally:
            child.kill()

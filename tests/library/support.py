"""What the tests of mail share."""

import itertools
import os
import re
import shutil
import signal
import subprocess
import sys
import textwrap
import threading
import traceback
from concurrent.futures import Future
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import pytest

from agentpost import AgentPostError, Mailbox

LONG = 30
"""Seconds to wait for what must happen. Only a failing test waits that long."""
BRIEFLY = 0.1
"""Seconds to wait for what must not happen."""

DISK_CHANGES = {"write", "pwrite", "ftruncate", "rename", "replace", "link", "unlink", "mkdir"}

may_fork = pytest.mark.filterwarnings("ignore:.*use of fork.*:DeprecationWarning")


@contextmanager
def refused(code, *phrases):
    """Expect an error with this code, whose message holds each of the phrases."""
    with pytest.raises(AgentPostError) as caught:
        yield caught
    assert caught.value.code == code, caught.value
    for phrase in phrases:
        assert str(phrase) in str(caught.value)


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
    path.write_text(by_hand(token, **parts), encoding="utf-8")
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


def fork(work):
    if child := os.fork():
        return child
    try:
        work()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def exit_code(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def race(*jobs):
    """Run each job in a process of its own, all from the same moment."""
    gate, opener = os.pipe()

    def at_the_signal(job):
        os.close(opener)
        os.read(gate, 1)
        job()

    children = [fork(partial(at_the_signal, job)) for job in jobs]
    os.close(opener)
    os.close(gate)
    assert [exit_code(child) for child in children] == [0] * len(jobs)


@contextmanager
def before_disk_call(number, action, calls=DISK_CHANGES, *, in_new_threads=False):
    """Do `action` just before the call to the disk with that number, whichever module makes it."""
    counter = itertools.count()

    def watch(frame, event, called):
        is_system_call = event == "c_call" and called.__module__ in ("posix", "fcntl")
        if is_system_call and called.__name__ in calls and next(counter) == number:
            action()

    sys.setprofile(watch)
    threading.setprofile(watch if in_new_threads else None)
    try:
        yield
    finally:
        sys.setprofile(None)
        threading.setprofile(None)


def is_killed_at(step, work, calls=DISK_CHANGES):
    """Run `work` in a process that gets SIGKILL before that call to the disk, if it makes so many."""

    def doomed():
        with before_disk_call(step, lambda: os.kill(os.getpid(), signal.SIGKILL), calls, in_new_threads=True):
            work()

    code = exit_code(fork(doomed))
    assert code in (0, -signal.SIGKILL)
    return code != 0


def crashes(root, work, calls=DISK_CHANGES):
    """Yield a copy of the office for each step at which `work` can be killed."""
    for step in itertools.count():
        office = Path(shutil.copytree(root, f"{root}-{step}"))
        if not is_killed_at(step, partial(work, office), calls):
            assert step, "it never came to the disk"
            return
        yield office

"""macOS, by imitation: each file gets a plain fsync, and each round one flush of the whole drive."""

import errno
import fcntl
import os
import sys
from contextlib import contextmanager

import pytest

from agentpost import AgentChannel, StorageFailed
from tests.library.support import bodies

F_BARRIERFSYNC = 85


@contextmanager
def on_macos(refusal=None, *, has_barriers=True):
    """Yield the syncs that are made, in order."""
    calls = []

    def flush(descriptor, command, *arguments):
        if command == fcntl.F_GETPATH or (command == F_BARRIERFSYNC and not has_barriers):
            raise OSError(errno.ENOTSUP, os.strerror(errno.ENOTSUP))
        calls.append({fcntl.F_FULLFSYNC: "flush", F_BARRIERFSYNC: "barrier"}[command])
        if refusal:
            raise OSError(refusal, os.strerror(refusal))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        patch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
        patch.setattr(fcntl, "F_GETPATH", 50, raising=False)
        patch.setattr(fcntl, "fcntl", flush)
        patch.setattr(os, "fsync", lambda descriptor: calls.append("fsync"))
        yield calls


@pytest.mark.parametrize("count", [1, 50])
def test_even_a_first_send_flushes_the_drive_twice(directory, count):
    names = [directory.register(f"agent-{number}").name for number in range(count)]
    with on_macos() as calls:
        AgentChannel("alice").question(names, "Ready?", deadline="1h")
    assert (calls.count("flush"), calls[-1]) == (2, "flush")
    assert calls.count("fsync") > count + 2


@pytest.mark.parametrize(("has_barriers", "ordering"), [(True, "barrier"), (False, "flush")])
@pytest.mark.parametrize("count", [1, 50])
def test_a_key_and_files_need_only_come_before_the_commit(directory, count, has_barriers, ordering):
    names = [directory.register(f"agent-{number}").name for number in range(count)]
    with open("notes.txt", "w") as notes:
        notes.write("Notes")
    with on_macos(has_barriers=has_barriers) as calls:
        AgentChannel("alice").message(names, "Hello", attachments=["notes.txt"], notify="immediate")
    assert [call for call in calls if call != "fsync"] == [ordering, "flush", "flush"]


def test_a_reply_and_its_claim_share_those_two(alice, bob):
    question = alice.question("bob", "Ready?").message_id
    with on_macos() as calls:
        bob.reply(question, "Yes.")
    assert (calls.count("flush"), calls[-1]) == (2, "flush")


@pytest.mark.parametrize("refusal", [errno.ENOTSUP, errno.EINVAL])
def test_fsync_stands_where_the_flush_is_refused(alice, refusal):
    with on_macos(refusal) as calls:
        alice.message("bob", "Hello")
    assert calls[-2:] == ["fsync", "flush"]
    assert bodies("bob") == ["Hello"]


def test_a_flush_that_fails_fails_the_send(alice):
    with on_macos(errno.EIO), pytest.raises(StorageFailed):
        alice.message("bob", "Hello")
    assert bodies("bob") == []

"""The checks are themselves checked: each must fail when a safeguard is taken out of the library."""

import os
import zlib
from contextlib import contextmanager
from fnmatch import fnmatch
from random import Random

import pytest

from agentpost._store import files
from agentpost._store.doorbells import Doorbell
from agentpost._store.outbox import Outbox
from agentpost._store.send_keys import Key
from tests.e2e.soak.interruptions import cut_power, fail_each_call
from tests.e2e.soak.operations import OPERATIONS
from tests.e2e.soak.storm import roles
from tests.e2e.soak.storm.checker import examine
from tests.e2e.soak.storm.weather import Storm

pytestmark = pytest.mark.filterwarnings("ignore::agentpost.DamagedFileWarning")


@contextmanager
def caught(promise=" must |left behind"):
    with pytest.raises(AssertionError, match=promise):
        yield


@pytest.fixture
def no_recovery(monkeypatch):
    monkeypatch.setattr(Outbox, "recover_or_explain", lambda self: {})


@pytest.mark.parametrize(
    ("operation", "unsynced"),
    [
        ("send", ".commit.*"),
        ("send", "/outbox"),
        ("send", "/bob/unread"),
        ("send_with_a_key", "/keys"),
        ("reply", "/threads"),
        ("send_a_batch", "/bob/unread"),
        ("send_a_batch", "/keys"),
        ("collect_a_batch", "/alice/read"),
        ("claim", "/bob/read"),
        ("lock", "/tasks"),
        ("register", "/agents"),
    ],
)
def test_power_cuts_show_a_missing_fsync(operation, unsynced, monkeypatch, folder, seed):
    sync = files.write_out
    monkeypatch.setattr(
        files, "write_out", lambda file, path: None if fnmatch(path, f"*{unsynced}") else sync(file, path)
    )
    with caught():
        cut_power(OPERATIONS[operation], folder, Random(seed))


def test_power_cuts_show_a_missing_checksum(monkeypatch, folder, seed):
    monkeypatch.setattr(zlib, "crc32", lambda data: 0)
    with caught():
        cut_power(OPERATIONS["send"], folder, Random(seed))


def test_power_cuts_show_missing_recovery(no_recovery, folder, seed):
    with caught():
        cut_power(OPERATIONS["send"], folder, Random(seed), sample=0)


def test_disk_faults_show_missing_recovery(no_recovery, folder):
    with caught("it was acknowledged"):
        fail_each_call(OPERATIONS["send"], folder, is_full_disk=False)


def kinds_of_problem(tmp_path, seed, letters, kills):
    # Batches and the board repeat a letter under its old id, so a sabotaged store stops them with an error.
    life = roles.Life
    plain = (life.send, life.race_for_key, life.claim, life.serve, life.purge, life.ask, life.follow)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(roles, "CAST", [role for role in roles.CAST if role in plain])
        problems, _ = examine(Storm(tmp_path, seed, letters, kills).rage())
    return {problem.partition(":")[0] for problem in problems}


def test_a_storm_shows_missing_recovery(no_recovery, tmp_path, seed):
    # Only about one kill in 30 falls between two copies of a letter, so it takes this many to be sure.
    assert {"partial", "leaked"} <= kinds_of_problem(tmp_path, seed, 600, 450)


def test_a_storm_shows_a_key_that_is_ignored(monkeypatch, tmp_path, seed):
    monkeypatch.setattr(Key, "earlier_letter", lambda self: None)
    assert "doubled" in kinds_of_problem(tmp_path, seed, 200, 100)


def test_power_cuts_show_a_batch_that_forgets_its_key(monkeypatch, folder, seed):
    monkeypatch.setattr(Key, "reserved_token", lambda self: None)
    with caught():
        cut_power(OPERATIONS["send_a_batch"], folder, Random(seed), sample=0)


def test_a_storm_shows_a_send_that_only_pretends(monkeypatch, tmp_path, seed):
    deliver = Outbox.deliver
    monkeypatch.setattr(
        Outbox, "deliver", lambda self, *them: None if them[0].sender == "fay" else deliver(self, *them)
    )
    assert "lost" in kinds_of_problem(tmp_path, seed, 200, 1)


def test_disk_faults_show_a_descriptor_that_is_not_closed(monkeypatch, folder):
    forgotten = []
    monkeypatch.setattr(Doorbell, "close", lambda self: forgotten.append(self.descriptor))
    with caught("leaked"):
        fail_each_call(OPERATIONS["wait_for_answers"], folder, is_full_disk=False)
    for descriptor in forgotten:
        os.close(descriptor)

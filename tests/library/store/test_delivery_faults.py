"""Delivery when the sender dies or the disk fails at each step, and when many processes race."""

import errno
import itertools
import os
import shutil
import threading
import time
from functools import partial

import pytest

from agentpost import AgentChannel, AgentRuntime, DamagedFileWarning, Mailbox, PostOffice, StorageFailed
from agentpost._store import system
from tests.library.support import (
    DISK_CHANGES,
    LONG,
    before_disk_call,
    bodies,
    crashes,
    exit_code,
    fork,
    ids,
    in_background,
    is_killed_at,
    letters,
    may_fork,
    race,
    writable,
)

pytestmark = may_fork


def send(root, **options):
    return AgentChannel("alice", root=root).message("bob, carol", "Hello", **options)


def copies(root):
    return [bodies("bob", root=root), bodies("carol", root=root), bodies("alice", "sent", root)]


def test_a_killed_sender_reaches_all_or_none_and_holds_nobody_up(directory, root):
    outcomes = []
    for office in crashes(root, send, {*DISK_CHANGES, "open", "flock", "fsync"}):
        outcomes.append(copies(office))
        assert outcomes[-1] in ([[]] * 3, [["Hello"]] * 3)
        send(office)
        assert copies(office) == [[*before, "Hello"] for before in outcomes[-1]]
        assert os.listdir(f"{office}/outbox") == []
    assert outcomes == sorted(outcomes), "there is one commit point"
    assert outcomes[0] != outcomes[-1]


def test_recovery_does_not_deliver_again_what_was_claimed_meanwhile(directory, root):
    claims = 0
    for office in crashes(root, send):
        for name in os.listdir(f"{office}/agents/bob/unread"):
            Mailbox("bob", root=office).claim(name.removesuffix(".md"))
            claims += 1
            assert copies(office) == [[], ["Hello"], ["Hello"]]
    assert claims


def test_recovery_may_itself_be_killed_at_each_step(directory, root):
    assert is_killed_at(0, partial(send, root), {"link"})
    offices = list(crashes(root, lambda office: Mailbox("bob", root=office).list()))
    assert offices
    assert [copies(office) for office in offices] == [[["Hello"]] * 3] * len(offices)


def test_a_letter_that_a_power_cut_left_with_a_hole_reaches_nobody(directory, root):
    assert is_killed_at(0, partial(send, root, key="once"), {"link"})
    (commit,) = root.glob("outbox/*")
    writable(commit).write_bytes(commit.read_bytes().replace(b"Hello", b"He\0\0\0"))
    with pytest.warns(DamagedFileWarning, match="cut this letter off"):
        assert copies(root) == [[]] * 3
    send(root, key="once")
    assert copies(root) == [["Hello"]] * 3
    assert os.listdir(root / "outbox") == []


def test_an_edit_to_one_copy_does_not_keep_the_letter_from_the_others(directory, root):
    assert is_killed_at(2, partial(send, root), {"rename"})
    (copy,) = root.glob("agents/bob/unread/*")
    with writable(copy).open("a") as file:
        file.write("!")
    assert copies(root) == [["Hello!"]] * 3


def test_a_failed_send_says_so_if_it_cannot_be_taken_back(alice, root):
    alice.message("alice", "Makes the outbox")

    def fail(*_):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    with pytest.MonkeyPatch.context() as patch, pytest.raises(StorageFailed, match="may still arrive"):
        patch.setattr(system, "link", fail)
        patch.setattr(system, "unlink", fail)
        alice.message("bob", "Hello")
    assert bodies("bob") == ["Hello"]


def test_a_retry_with_the_key_gives_one_letter_wherever_the_first_try_died(directory, root):
    for office in crashes(root, partial(send, key="once")):
        receipt = send(office, key="once")
        assert copies(office) == [["Hello"]] * 3
        assert ids(Mailbox("bob", root=office).list()) == [receipt.message_id]


def test_a_killed_reply_claims_the_original_exactly_if_it_is_delivered(alice, root):
    question = alice.question("bob", "Why?").message_id
    outcomes = set()
    for office in crashes(root, lambda office: AgentChannel("bob", root=office).reply(question, "Because.")):
        panel = AgentChannel("alice", root=office).panel(question)
        assert bodies("bob", root=office) == ([] if panel.complete else ["Why?"])
        assert bodies("alice", root=office) == (["Because."] if panel.complete else [])
        assert len(Mailbox("bob", root=office).thread(question)) == 1 + panel.complete
        outcomes.add(panel.complete)
    assert outcomes == {False, True}


def test_a_killed_replacement_leaves_the_old_letter_or_the_new(directory, root):
    old = AgentChannel("alice").message("bob, carol", "Old").message_id
    outcomes = {
        (*bodies("bob", root=office), *bodies("carol", root=office))
        for office in crashes(root, partial(send, replaces=old))
    }
    assert outcomes == {("Old", "Old"), ("Hello", "Hello")}


def test_a_killed_retraction_is_completed_by_a_retry(directory, root):
    sent = send(root).message_id
    Mailbox("bob").claim(sent)

    def retract(office):
        AgentChannel("alice", root=office).retract(sent)

    for office in crashes(root, retract, {"rename"}):
        retract(office)
        assert [letter.replaces for letter in letters("bob", root=office)] == [sent]
        assert bodies("carol", root=office) == []


def test_an_idle_runtime_finishes_what_a_dead_sender_committed(directory, root):
    with AgentRuntime("carol") as carol:
        assert is_killed_at(1, partial(send, root), {"rename"})
        assert carol.get(timeout=LONG)[0].sender == "alice"


def test_a_full_disk_is_named_and_the_send_is_truthful_about_its_fate(directory, root):
    failures = []

    def fail():
        failures.append(errno.ENOSPC)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), "the-path")

    outcomes = set()
    for step in itertools.count():
        office = shutil.copytree(root, f"{root}-{step}")
        try:
            with before_disk_call(step, fail, {"write", "link", "rename", "fsync", "mkdir"}):
                send(office)
            delivered = 1
        except StorageFailed as error:
            assert " at " in str(error)
            assert "Free some disk space" in str(error)
            delivered = 0
        if len(failures) == step:
            break
        outcomes.add(delivered)
        send(office)
        assert copies(office) == [["Hello"] * (delivered + 1)] * 3
    assert outcomes == {0, 1}


@pytest.mark.parametrize("step", range(3))
def test_a_letter_is_synced_before_anybody_can_see_it(alice, root, step):
    Mailbox("bob").claim(alice.message("bob", "Makes the folders").message_id)
    seen = []
    with before_disk_call(
        step, lambda: seen.append(len(list(root.glob("agents/bob/unread/*")))), {"fsync", "fcntl"}
    ):
        alice.message("bob", "Hello")
    assert seen == [[0, 0, 1][step]], "the file and the commit are synced first, then the mailbox"


def test_racing_sends_with_one_key_give_one_letter_and_one_id(directory, root, tmp_path):
    def send_and_note(number):
        (tmp_path / f"id-{number}").write_text(send(root, key="once").message_id)

    race(*(partial(send_and_note, number) for number in range(6)))
    assert {path.read_text() for path in tmp_path.glob("id-*")} == set(ids(letters("bob")))
    assert copies(root) == [["Hello"]] * 3


def test_16_senders_and_8_claimers_move_800_letters_once_each(directory, tmp_path):
    def text(sender, number):
        return f"{sender}-{number}." * 100

    def send_50(sender):
        channel = AgentChannel("alice")
        for number in range(50):
            channel.message("bob", text(sender, number))

    def claim(claimer):
        mailbox, claimed = Mailbox("bob"), []
        while True:
            is_last_round = (tmp_path / "all-sent").exists()
            claimed += [letter.body for letter in iter(mailbox.claim_next, None)]
            if is_last_round:
                (tmp_path / f"claimed-{claimer}").write_text("\n".join(claimed))
                return
            time.sleep(0.02)

    claimers = [fork(partial(claim, number)) for number in range(8)]
    try:
        race(*(partial(send_50, number) for number in range(16)))
    finally:
        (tmp_path / "all-sent").touch()
    assert list(map(exit_code, claimers)) == [0] * 8
    claimed = [body for path in tmp_path.glob("claimed-*") for body in path.read_text().split()]
    assert sorted(claimed) == sorted(itertools.starmap(text, itertools.product(range(16), range(50))))
    assert Mailbox("alice").count("sent") == Mailbox("bob").count("read") == 800
    assert all(finding.ok for finding in PostOffice().check())


@pytest.mark.parametrize(("name", "state"), [("bob", "unread"), ("alice", "sent")])
def test_a_cursor_sees_each_letter_once_while_senders_race(directory, name, state):
    def send_30():
        for _ in range(30):
            AgentChannel("alice").message("bob", "Hello")

    senders = in_background(exit_code, fork(partial(race, *[send_30] * 4)))
    mailbox, seen, cursor, is_over = Mailbox(name), [], None, False
    while not is_over:
        is_over = senders.done()
        page = mailbox.list(state, since=cursor)
        seen, cursor = seen + ids(page), page.cursor
    assert (senders.result(), len(seen)) == (0, 120)
    assert seen == ids(mailbox.list(state))


def test_a_retry_with_the_key_syncs_a_commit_that_somebody_else_is_recovering(directory, root):
    assert is_killed_at(0, partial(send, root, key="once"), {"link"})
    (commit,) = root.glob("outbox/*")

    def fail():
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    with commit.open() as recovery:
        system.wait_for_lock(recovery.fileno())
        with before_disk_call(0, fail, {"fsync", "fcntl"}), pytest.raises(StorageFailed):
            send(root, key="once")
        assert send(root, key="once").token in commit.name
    assert copies(root) == [["Hello"]] * 3


def test_a_letter_that_is_damaged_halfway_through_its_delivery_is_kept_until_it_is_mended(directory, root):
    assert is_killed_at(2, partial(send, root), {"rename"})
    (copy,) = root.glob("agents/bob/unread/*")
    whole = copy.read_bytes()
    writable(copy).write_bytes(whole.replace(b"From:", b"From"))
    with pytest.warns(DamagedFileWarning, match="held up"):
        assert bodies("carol") == []
    copy.write_bytes(whole)
    assert copies(root) == [["Hello"]] * 3


def test_a_wide_send_needs_no_new_thread(directory, monkeypatch):
    """Python 3.12 refuses a thread in an `atexit` function, and so does a container at its process limit."""
    names = [f"reader-{number}" for number in range(8)]
    for name in names:
        directory.register(name)

    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    AgentChannel("alice").message(names, "Goodbye.")
    assert [bodies(name) for name in names] == [["Goodbye."]] * len(names)

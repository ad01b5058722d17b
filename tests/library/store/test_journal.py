"""What is announced and briefed when the log of arrivals is long, lost, torn or briefly unreadable."""

import errno
import os
import shutil

import pytest

from agentpost import AgentChannel, AgentRuntime, Mailbox, StorageFailed
from agentpost._store import files, system
from agentpost.hosting import HostSession
from tests.library.support import LONG, before_disk_call, bodies, drop, ids


def test_a_held_answer_is_known_wherever_a_read_of_the_log_begins(alice, root):
    asked = alice.question("bob, carol", "Well?")
    AgentChannel("bob").reply(asked.token, "Yes.")
    log = root / "agents/alice/received.log"
    records = log.read_text()
    for padding in range(2050, 2070):
        log.write_text(f"{records}{'#' * padding}\n")
        session = HostSession("host", f"after-{padding}")
        session.join("alice", "/")
        assert "mail for" not in session.greet()


def test_a_brief_outlives_the_logs(alice, root):
    asked = alice.question("bob", "Well?").message_id
    Mailbox("bob").claim(asked)
    for log in root.glob("agents/*/*.log"):
        log.unlink()
    assert ids(Mailbox("bob").brief().owed) == ids(Mailbox("alice").brief().awaited) == [asked]


def test_a_torn_mark_does_not_make_a_question_of_the_next_letter(alice, root):
    (root / "agents/bob/received.log").write_text("?")
    Mailbox("bob").claim(alice.message("bob", "Hello").message_id)
    assert not Mailbox("bob").brief()


def test_a_letter_that_could_not_be_read_once_is_still_announced(alice):
    real_open = system.open_file

    def crowded(path, *arguments):
        if path.endswith(".md"):
            raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
        return real_open(path, *arguments)

    with AgentRuntime("bob") as bob:
        sent = [alice.message("bob", "Hello").message_id for _ in range(2)]
        with pytest.MonkeyPatch.context() as patch, pytest.raises(StorageFailed, match="ulimit"):
            patch.setattr(system, "open_file", crowded)
            bob.get(LONG)
        assert ids(bob.get(LONG)) == sent


@pytest.fixture
def power_cut(alice, root):
    """Bob has seen two letters, and a power cut has taken the second one's record. It gives his cursor."""
    mailbox, log = Mailbox("bob"), root / "agents/bob/received.log"
    alice.message("bob", "First")
    alice.message("bob", "Delayed", delay="1h")
    synced = log.read_bytes()
    mailbox.claim(alice.question("bob", "Second").message_id)
    cursor = mailbox.list().cursor
    assert len(mailbox.brief().owed) == len(mailbox.search("Second")) == 1
    log.write_bytes(synced)
    os.utime(log, (0, 0))
    return cursor


@pytest.mark.parametrize("is_rung_first", [False, True])
def test_nothing_skips_the_first_letter_after_a_power_cut(alice, power_cut, is_rung_first):
    mailbox = Mailbox("bob")
    if is_rung_first:
        alice.notify("bob", mailbox.list()[0].message_id)
    third = alice.question("bob", "Third").message_id
    mailbox.claim(third)
    assert bodies("bob", "read") == ["Second", "Third"]
    assert ids(mailbox.list("read", since=power_cut)) == [third]
    assert third in ids(mailbox.brief().owed)
    assert len(mailbox.search("Third")) == 1


def test_a_cursor_shows_an_older_letter_that_falls_due_after_a_power_cut(power_cut, clock):
    clock.advance("2h")
    mailbox = Mailbox("bob")
    assert [mailbox.read(each.message_id).body for each in mailbox.list(since=power_cut)] == ["Delayed"]


def test_a_cursor_at_a_letter_that_awaits_a_retry_skips_nothing_after_a_power_cut(
    alice, power_cut, root, clock
):
    mailbox = Mailbox("bob")
    [second] = (root / "agents/bob/read").iterdir()  # A listing would put the record back.
    mailbox.release(second.stem, delay="1m")
    third = alice.message("bob", "Third").message_id
    clock.advance("2m")
    assert third in ids(mailbox.list(since=power_cut))


def test_a_cursor_skips_nothing_when_a_power_cut_brings_its_letters_commit_back(alice, root, clock):
    log = root / "agents/bob/received.log"
    delayed = alice.message("bob", "Delayed", delay="1m").message_id
    alice.message("bob", "First")
    synced = log.read_bytes()
    with before_disk_call(0, lambda: shutil.copytree(root / "outbox", root / "kept"), {"unlink"}):
        alice.message("bob", "Second")
    cursor = Mailbox("bob").list().cursor
    shutil.copytree(root / "kept", root / "outbox", dirs_exist_ok=True)
    log.write_bytes(synced)
    os.utime(log, (0, 0))
    clock.advance("2m")
    with AgentRuntime("bob") as runtime:
        runtime.get(LONG)
    assert ids(Mailbox("bob").list(since=cursor)) == [delayed]


@pytest.mark.filterwarnings("ignore::agentpost.DamagedFileWarning")
def test_a_cursor_at_a_letter_that_is_held_up_for_another_reader_outlives_the_log(alice, root, monkeypatch):
    def refuse_carols_copy(source, target):
        if source.endswith(".to.carol"):
            raise OSError(errno.EIO, "Input/output error")
        move(source, target)

    move = files.move
    monkeypatch.setattr(files, "move", refuse_carols_copy)
    alice.message("bob, carol", "Held up")
    cursor = Mailbox("bob").list().cursor
    second = alice.message("bob", "Second").message_id
    (root / "agents/bob/received.log").unlink()
    assert (ids(Mailbox("bob").list(since=cursor)), Mailbox("carol").count()) == ([second], 0)


def test_no_record_is_written_before_the_lost_ones_could_be_put_back(alice, power_cut):
    def crowded(folder):
        if folder.endswith("bob/read"):
            raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
        return listdir(folder)

    listdir = system.listdir
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(system, "listdir", crowded)
        third = alice.message("bob", "Third").message_id
    Mailbox("bob").count("read")
    assert ids(Mailbox("bob").list(since=power_cut)) == [third]


def test_letters_that_fall_due_after_a_restart_arrive_by_their_due_times(alice, root, clock):
    alice.message("bob", "First")
    alice.message("bob", "Later", delay="2m")
    alice.message("bob", "Sooner", delay="1m")
    never_due = alice.message("bob", "Retracted", delay="1h")
    alice.retract(never_due.message_id)
    log = root / "agents/bob/received.log"
    os.utime(log, (0, 0))
    clock.advance("3m")
    assert bodies("bob") == ["First", "Sooner", "Later"]
    assert never_due.token not in log.read_text()


def test_a_survey_after_a_power_cut_puts_back_the_records_of_every_shelf(alice, power_cut, root):
    drop(root, "0COPIED")
    assert Mailbox("bob").count() == 2
    third = alice.message("bob", "Third").message_id
    Mailbox("bob").count("read")
    assert third in ids(Mailbox("bob").list(since=power_cut))

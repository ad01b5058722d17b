"""Retention is off by default. When it is on, whole idle threads go, with no daemon."""

import pytest

from agentpost import AgentChannel, AgentRuntime, Mailbox, PostOffice
from tests.library.support import before_disk_call, bodies, crashes, may_fork, snapshot


@pytest.fixture
def office(directory):
    return PostOffice()


@pytest.fixture
def old_question(alice, bob, clock):
    """It was asked, answered and read 40 days ago."""
    question = alice.question("bob", "Old walrus?", key="old").message_id
    Mailbox("alice").claim(bob.reply(question, "Old walrus.").message_id)
    clock.advance("40d")
    return question


def remains(root):
    return [path for path, (_, content) in snapshot(root).items() if b"Old walrus" in (content or b"")]


def test_nothing_is_deleted_by_default(office, old_question):
    assert (office.purge().letters, office.retention().days, office.retention().next_run) == (0, 0, None)
    assert len(office.thread(old_question)) == 2


def test_an_idle_thread_goes_whole_as_foretold(office, old_question, root):
    office.search("walrus")
    office.configure(retention_days=41)
    assert office.purge().letters == 0
    office.configure(retention_days=30)
    foretold = office.retention().next_run
    assert len(office.thread(old_question)) == 2
    done = office.purge()
    assert (foretold.threads, foretold.letters) == (done.threads, done.letters) == (1, 2)
    assert office.retention().last_run == done
    assert office.search("walrus") == Mailbox("bob").threads() == Mailbox("alice").threads() == ()
    assert remains(root) == []


def test_an_old_letter_that_is_claimed_during_a_purge_stays(office, old_question, clock):
    waiting = AgentChannel("carol").question("carol", "Still unread?").message_id
    clock.advance("40d")
    office.configure(retention_days=30)
    with before_disk_call(0, lambda: Mailbox("carol").claim(waiting), {"unlink"}):
        assert office.purge().letters == 2
    assert bodies("carol", "read") == ["Still unread?"]


@may_fork
def test_the_next_run_removes_what_a_killed_one_left(office, old_question, root):
    office.configure(retention_days=30)
    for copy in crashes(root, lambda copy: PostOffice(copy).purge(), {"unlink"}):
        PostOffice(copy).purge()
        assert remains(copy) == []


def test_an_old_thread_with_a_fresh_reply_is_kept_whole(office, bob, old_question):
    Mailbox("alice").claim(bob.reply(old_question, "One more thing").message_id)
    office.configure(retention_days=30)
    assert office.purge().letters == 0
    assert len(Mailbox("bob").thread(old_question)) == 3


def test_a_thread_stays_while_anybody_has_not_read_it_and_for_a_while_after(office, alice, clock):
    sent = alice.message("bob, carol", "Hello").message_id
    Mailbox("bob").claim(sent)
    clock.advance("40d")
    office.configure(retention_days=30)
    assert office.purge().letters == 0
    Mailbox("carol").claim(sent)
    assert office.purge().letters == 0
    assert bodies("bob", "read") == ["Hello"]


def test_a_letter_that_expired_unread_does_not_keep_its_thread(office, alice, clock):
    alice.message("bob", "Hello", expires="1h")
    clock.advance("40d")
    office.configure(retention_days=30)
    assert office.purge().letters == 1


def test_a_send_sets_it_off(office, alice, old_question, eventually):
    office.configure(retention_days=30)
    alice.message("bob", "Fresh")
    assert (eventually(lambda: office.retention().last_run).letters, bodies("alice", "sent")) == (
        2,
        ["Fresh"],
    )


def test_an_idle_runtime_runs_it(office, old_question, eventually):
    office.configure(retention_days=30)
    with AgentRuntime("carol"):
        assert eventually(lambda: office.retention().last_run).letters == 2


def test_a_cursor_outlives_its_letter(office, alice, old_question):
    cursor = Mailbox("bob").list().cursor
    office.configure(retention_days=30)
    fresh = alice.message("bob", "Fresh")
    assert [each.message_id for each in Mailbox("bob").list(since=cursor)] == [fresh.message_id]

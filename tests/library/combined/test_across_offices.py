"""Batches, delays, files, data and retention, used together across the relay."""

from pathlib import Path

import pytest

from agentpost import AgentRuntime, PostOffice, Question, Reply, current_job
from tests.library.mail.test_attached_files import stored, write
from tests.library.offices import Fleet
from tests.library.support import LONG


@pytest.fixture
def fleet(tmp_path):
    with Fleet(tmp_path) as fleet:
        yield fleet


def content(letter):
    return Path(letter.attachments[0]).read_bytes()


def test_a_batch_comes_back_with_files_data_and_failures(fleet, eventually):
    def work(letter):
        current_job().progress("Begun.")
        return Reply(data={"share": 6 // letter.data["n"]}, attachments=write("result.txt", b"result"))

    PostOffice(fleet.west.root).pause()
    jobs = [{"n": 2}, {"n": 0}, {"n": 3}]
    with (
        AgentRuntime("bob", root=fleet.west.root, shared=True).serve_in_background(work),
        fleet.east.channel("alice").ask_many("bob@west", jobs, timeout=LONG) as batch,
    ):
        fleet.settle()
        assert fleet.west.mailbox("bob").count() == 3
        PostOffice(fleet.west.root).resume()
        eventually(lambda: fleet.west.mailbox("bob").count("sent") == 6)
        fleet.settle()
        first, failed, last = batch.results()
    assert (first.answer.data, content(last.answer)) == ({"share": 3}, b"result")
    assert (list(failed.errors), first.progress["bob@west"].body) == (["bob@west"], "Begun.")
    fleet.settle()
    assert (fleet.east.purge(), fleet.west.purge()) == (9, 9)
    assert not stored(fleet.east.root) and not stored(fleet.west.root)


def test_the_files_of_a_batch_cross(fleet):
    jobs = [Question("Read", attachments=write(f"{number}.txt", b"page %d" % number)) for number in range(3)]
    with fleet.east.channel("alice").ask_many("bob@west", jobs):
        fleet.settle()
        assert sorted(map(content, fleet.west.unread("bob"))) == [b"page 0", b"page 1", b"page 2"]


def test_a_failed_job_that_is_released_is_open_again_in_its_askers_office(fleet, eventually):
    alice, bob = fleet.east.channel("alice"), fleet.west.mailbox("bob")
    asked = alice.question("bob@west", "Divide").message_id
    fleet.settle()
    with AgentRuntime("bob", root=fleet.west.root).serve_in_background(lambda letter: 1 / 0):
        eventually(bob.failed)
    fleet.settle()
    assert list(alice.wait(asked, timeout=LONG).errors) == ["bob@west"]
    bob.release(asked)
    fleet.settle()
    assert alice.panel(asked).pending == ("bob@west",)


def test_a_job_that_returns_nothing_ends_its_batch(fleet, eventually):
    with (
        AgentRuntime("bob", root=fleet.west.root).serve_in_background(lambda letter: None),
        fleet.east.channel("alice").ask_many("bob@west", ["One"], timeout=LONG) as batch,
    ):

        def has_result():
            fleet.settle()
            return fleet.east.channel("alice").panel(batch.message_ids[0]).complete

        eventually(has_result)
        assert batch.results()[0].complete


def test_closing_a_batch_stops_a_job_that_runs_in_another_office(fleet, eventually):
    begun, stopped = [], []

    def work(letter):
        begun.append(letter.body)
        stopped.append(eventually(lambda: current_job().cancelled))

    with AgentRuntime("bob", root=fleet.west.root).serve_in_background(work):
        with fleet.east.channel("alice").ask_many("bob@west", ["One", "Two"]):
            fleet.settle()
            eventually(lambda: begun)
        fleet.settle()
        eventually(lambda: stopped and not fleet.west.mailbox("bob").count())
    fleet.settle()
    assert (begun, fleet.east.unread("alice")) == (["One"], [])


def test_a_delayed_file_outlasts_retention_and_restarts_on_both_sides(fleet):
    alice = fleet.east.channel("alice")
    sent = alice.message("bob@west", data=[1], attachments=write("a.txt", b"text"), delay="1h")
    assert fleet.east.purge() == 0
    fleet.settle()
    fleet.east.purge()
    assert (fleet.west.purge(), fleet.west.unread("bob")) == (0, [])
    for office in (fleet.east, fleet.west):
        office.restart()
    fleet.gossip()
    fleet.settle()
    fleet.advance(3601)
    (letter,) = fleet.west.unread("bob")
    assert (letter.token, letter.data, content(letter)) == (sent.token, [1], b"text")


@pytest.mark.parametrize("has_crossed", [False, True])
@pytest.mark.parametrize("way", ["retract", "replace"])
def test_a_delayed_file_can_be_taken_back(fleet, has_crossed, way):
    alice = fleet.east.channel("alice")
    sent = alice.message("bob@west", "Old", attachments=write("a.bin", bytes(3_000_000)), delay="1h")
    for _ in range(50 if has_crossed else 3):
        fleet.hand_over(fleet.collect(0.01))
    if way == "retract":
        alice.retract(sent.token)
    else:
        alice.message("bob@west", "New", replaces=sent.token)
    fleet.settle()
    fleet.settle(120)
    fleet.advance(3601)
    assert [each.body for each in fleet.west.unread("bob")] == ([] if way == "retract" else ["New"])
    assert alice.trace(sent.token).recipients[0].state == "retracted"
    assert fleet.east.spooled("west") == []


def test_a_delayed_letter_that_was_retracted_is_no_longer_said_to_be_coming(fleet):
    alice = fleet.east.channel("alice")
    sent = alice.message("bob@west", "Later", delay="1h")
    fleet.settle()
    assert alice.retract(sent.token).recipients[0].reason.startswith("retracted here; west has yet to report")


def test_a_spooled_file_outlasts_its_senders_removal(fleet):
    fleet.east.channel("alice").message("bob@west", "Goodbye", attachments=write("a.txt", b"text"))
    fleet.east.directory.remove("alice", delete_mail=True)
    fleet.settle()
    assert [content(each) for each in fleet.west.unread("bob")] == [b"text"]


def test_a_file_is_sent_on_to_a_third_office_and_outlasts_the_first_letter(fleet):
    fleet.east.channel("alice").message("bob@west", "See", attachments=write("a.txt", b"text"))
    fleet.settle()
    letter = fleet.west.mailbox("bob").claim_next()
    fleet.west.channel("bob").message("nina@north, carol", "See", attachments=letter.files)
    assert fleet.west.purge() == 1
    fleet.settle()
    assert content(fleet.north.unread("nina")[0]) == content(fleet.west.unread("carol")[0]) == b"text"


def test_removing_the_recipient_of_a_delayed_question_tells_its_asker(fleet):
    alice = fleet.east.channel("alice")
    asked = alice.question("bob@west", "Later?", delay="1h")
    fleet.settle()
    fleet.west.directory.remove("bob", delete_mail=True)
    fleet.settle()
    assert not alice.panel(asked.token).pending

"""Automatic replies and the office's own notices are marked, and no program answers them."""

import pytest

from agentpost import AgentRuntime, Mailbox, TaskBoard
from tests.library.offices import Fleet
from tests.library.support import LONG, drop


def test_what_a_handler_replies_is_marked_and_other_replies_are_not(alice, bob):
    with AgentRuntime("bob").serve_in_background(lambda letter: "Fine"):
        answer = alice.ask("bob", "Hello", timeout=LONG).answer
    assert "\nAuto-Submitted: auto-replied\n" in answer.path.read_text()
    assert Mailbox("alice").read(bob.reply(answer.in_reply_to, "PS").message_id).auto_submitted is None


def test_a_missed_deadline_is_a_notice(alice):
    with AgentRuntime("alice") as runtime:
        alice.question("bob", "Hello", deadline=0.05)
        assert runtime.get(LONG)[0].auto_submitted == "auto-generated"


def test_an_assignment_expects_a_reply(directory):
    TaskBoard("alice").open("Rename the column", assignee="bob")
    (assignment,) = Mailbox("bob").list()
    assert assignment.expects_reply_from("bob")


def test_a_copy_expects_no_reply(alice):
    alice.question("bob", "Hello", cc="carol")
    (envelope,) = Mailbox("carol").list()
    assert (envelope.expects_reply_from("bob"), envelope.expects_reply_from("carol")) == (True, False)


@pytest.mark.parametrize(
    ("header", "mark"),
    [
        ("No (typed)", None),
        ("Auto-Replied; by=vacation", "auto-replied"),
        ("(cron) auto-generated", "auto-generated"),
        ("auto-notified", "auto-generated"),
    ],
)
def test_the_header_is_read_in_every_form_that_the_rfc_allows(directory, root, header, mark):
    drop(root, "by-hand", **{"Auto-Submitted": header})
    assert Mailbox("bob").read("by-hand").auto_submitted == mark


def test_the_mark_crosses_the_relay_and_a_bounce_bears_it(tmp_path):
    with Fleet(tmp_path) as fleet:
        fleet.east.channel("alice").message("bob@west, carol@west", "Hello")
        fleet.west.directory.remove("carol")
        fleet.settle()
        with AgentRuntime("bob", root=fleet.west.root).serve_in_background(lambda letter: "Fine") as bob:
            assert bob.channel.ask("bob", "Done?", timeout=LONG).complete
        fleet.settle()
        marks = {letter.sender: letter.auto_submitted for letter in fleet.east.unread("alice")}
    assert marks == {"bob@west": "auto-replied", "carol@west": "auto-generated"}

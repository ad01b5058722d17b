"""A delayed letter is not announced, listed as unread or claimable before it is due."""

from agentpost import AgentRuntime, Mailbox, PostOffice
from agentpost.tools import Toolbox
from tests.library.offices import Fleet
from tests.library.support import LONG, assert_quiet, bodies, ids, refused


def test_it_is_held_until_it_is_due_and_no_cursor_skips_it(alice, clock):
    sent, mailbox = alice.message("bob", "Later", delay="1h"), Mailbox("bob")
    alice.message("bob", "Now")
    assert sent.deliveries[0].state == "queued"
    assert "delayed" in sent.deliveries[0].reason
    assert "delayed" in alice.trace(sent.message_id).recipients[0].reason
    assert (bodies("bob"), bodies("bob", "delayed")) == (["Now"], ["Later"])
    cursor = mailbox.list().cursor
    with refused("not_found", "delayed until"):
        mailbox.claim(sent.message_id)
    clock.advance("1h")
    assert ids(mailbox.list(since=cursor)) == [sent.message_id]
    assert mailbox.claim(sent.message_id).body == "Later"


def test_a_reminder_wakes_a_runtime_and_so_does_a_delayed_release(bob, clock):
    with AgentRuntime("bob") as runtime:
        sent = bob.message("bob", "Remember", delay="1h")
        for _ in range(2):
            assert_quiet(runtime)
            clock.advance("1h")
            assert ids(runtime.get(timeout=LONG)) == [sent.message_id]
            runtime.mailbox.release(runtime.mailbox.claim_next().message_id, delay="1h")


def test_it_can_be_retracted_and_outlives_retention(alice, clock):
    alice.retract(alice.message("bob", "Never", delay="9d").message_id)
    alice.message("bob", "Kept", delay="9d")
    PostOffice().configure(retention_days=1)
    clock.advance("5d")
    PostOffice().purge()
    clock.advance("5d")
    assert bodies("bob") == ["Kept"]


def test_a_delay_that_makes_no_sense_is_refused(alice):
    for options in ({"delay": -1}, {"delay": "soon"}, {"delay": 1e30}, {"delay": "2h", "expires": "1h"}):
        with refused("invalid_input", "delay"):
            alice.message("bob", "Hello", **options)
    alice.message("bob", "Now", delay=0)
    assert (bodies("bob"), bodies("bob", "delayed")) == (["Now"], [])


def test_commands_and_tools_take_a_delay(alice, cli):
    cli("message", "bob", "By command", "--from", "alice", "--delay", "1h")
    Toolbox("alice").send_message("bob", "By tool", delay="1h")
    cli("release", "bob", alice.message("bob", "Released").token, "--delay", "1h")
    assert (bodies("bob"), bodies("bob", "delayed")) == ([], ["By command", "By tool", "Released"])


def test_the_other_office_holds_it(tmp_path):
    with Fleet(tmp_path) as fleet:
        alice = fleet.east.channel("alice")
        sent = alice.message("bob@west", "Later", delay="1h")
        fleet.settle()
        assert not fleet.west.unread("bob")
        assert "delayed" in alice.trace(sent.message_id).recipients[0].reason
        fleet._clock.advance("61m")
        assert [letter.body for letter in fleet.west.unread("bob")] == ["Later"]

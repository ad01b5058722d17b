"""One meaning of "answered": the latest response that stands counts, in every view."""

import errno
from contextlib import ExitStack
from datetime import timedelta

import pytest

from agentpost import AgentChannel, AgentRuntime, Mailbox, PostOffice
from agentpost.tools import Toolbox
from tests.library.offices import Fleet
from tests.library.support import (
    LONG,
    assert_quiet,
    before_disk_call,
    drop,
    ids,
    in_background,
    is_listening_for_answers,
    let_pass,
    refused,
)


def said(panel):
    return {name: letter.body for name, letter in panel.answers.items()}


def is_open_for_bob(question):
    """Ask each view whether bob has yet to answer alice, and require that they agree."""
    alice = AgentChannel("alice")
    views = {
        "panel": "bob" in alice.panel(question).pending,
        "trace": alice.trace(question).recipients[0].state != "answered",
        "owed": question in ids(Mailbox("bob").brief().owed),
        "awaited": question in ids(Mailbox("alice").brief().awaited),
        "overview": question in [each.question.message_id for each in PostOffice().overview().questions],
    }
    assert len(set(views.values())) == 1, views
    return views["panel"]


class TestTakingBack:
    @pytest.mark.parametrize("claimed", [False, True])
    def test_a_group_wait_returns_the_answer_that_followed_a_retracted_one(
        self, alice, bob, carol, claimed, eventually
    ):
        question = alice.question("bob, carol", "Ship it?").message_id
        yes = bob.reply(question, "YES").message_id
        waiting = in_background(alice.wait, question, LONG)
        eventually(is_listening_for_answers)
        if claimed:
            Mailbox("alice").claim(yes)
        bob.retract(yes)
        bob.reply(question, "NO")
        carol.reply(question, "Fine")
        assert said(waiting.result(LONG)) == said(alice.panel(question)) == {"bob": "NO", "carol": "Fine"}

    def test_an_answer_that_is_retracted_just_before_its_claim_is_not_returned(self, alice, bob):
        question = alice.question("bob", "Ship it?").message_id
        yes = bob.reply(question, "YES").message_id
        with before_disk_call(1, lambda: bob.retract(yes), {"rename"}):  # The first arms the doorbell.
            panel = alice.wait(question, 0)
        assert (panel.answers, panel.pending) == ({}, ("bob",))

    @pytest.mark.parametrize("claimed", [False, True])
    @pytest.mark.parametrize("how", ["retracted", "replaced"])
    def test_the_question_is_open_again_in_every_view(self, alice, bob, claimed, how):
        question = alice.question("bob", "Ship it?").message_id
        yes = bob.reply(question, "YES").message_id
        assert not is_open_for_bob(question)
        if claimed:
            Mailbox("alice").claim(yes)
        if how == "retracted":
            bob.retract(yes)
        else:
            bob.message("alice", "Let me think again.", replaces=yes)
        assert is_open_for_bob(question)
        assert Toolbox("alice").wait_for_mail(0, question)["pending"] == ["bob"]
        bob.reply(question, "NO")
        assert not is_open_for_bob(question)

    @pytest.mark.parametrize("how", ["retracted", "replaced"])
    def test_it_is_open_again_in_both_offices(self, tmp_path, how):
        with Fleet(tmp_path) as fleet:
            alice, bob = fleet.east.channel("alice"), fleet.west.channel("bob")
            asker, asked = fleet.east.mailbox("alice"), fleet.west.mailbox("bob")
            question = alice.question("bob@west", "Ship it?").message_id
            fleet.settle()
            yes = bob.reply(question, "YES").message_id
            fleet.settle()
            assert asker.brief().awaited == asked.brief().owed == ()
            if how == "retracted":
                bob.retract(yes)
            else:
                bob.message("alice@east", "Let me think again.", replaces=yes)
            fleet.settle()
            assert ids(asker.brief().awaited) == ids(asked.brief().owed) == [question]
            assert alice.panel(question).pending == ("bob@west",)

    def test_an_answer_that_expires_unread_does_not_stand(self, bob, root):
        question = bob.question("alice", "Ship it?").message_id
        expires = (Mailbox("bob").read(question).date + timedelta(hours=1)).isoformat()
        drop(root, "HAND", In_Reply_To=question, X_Agent_Kind="answer", Expires=expires)
        assert Mailbox("bob").brief().awaited == ()
        let_pass(root, hours=2)
        assert ids(Mailbox("bob").brief().awaited) == [question]
        assert bob.wait(question, 0).pending == ("alice",)
        assert bob.trace(question).recipients[0].state != "answered"

    def test_the_deadline_of_a_reopened_question_is_reported(self, alice, bob, root):
        question = alice.question("bob", "Ship it?", deadline="1h").message_id
        yes = bob.reply(question, "YES").message_id
        assert alice.wait(question).complete
        bob.retract(yes)
        Mailbox("alice").claim_next()
        let_pass(root, hours=2)
        with AgentRuntime("alice") as runtime:
            assert runtime.get(LONG).missing == {question: ("bob",)}


class TestCorrecting:
    def test_the_latest_response_counts_until_it_is_retracted(self, alice, bob):
        question = alice.question("bob", "Ship it?").message_id
        bob.reply(question, "Out of quota", error=True)
        bob.reply(question, "YES")
        assert (said(alice.panel(question)), alice.panel(question).errors) == ({"bob": "YES"}, {})
        assert alice.trace(question).recipients[0].reason == ""
        no = bob.reply(question, "NO").message_id
        assert [each["body"] for each in Toolbox("alice").wait_for_mail(0, question)["responses"]] == ["NO"]
        bob.retract(no)
        assert said(alice.panel(question)) == {"bob": "YES"}

    def test_an_error_that_breaks_a_quorum_reopens_the_question(self, alice, bob):
        question = alice.question("bob, carol", "Ship it?", quorum=1).message_id
        bob.reply(question, "YES")
        assert Mailbox("alice").brief().awaited == ()
        bob.reply(question, "I could not check after all", error=True)
        assert Mailbox("alice").brief().awaited[0].names == ("carol",)

    def test_a_correction_is_held_with_the_groups_other_answers(self, alice, bob, carol):
        with AgentRuntime("alice") as runtime:
            question = alice.question("bob, carol", "Ship it?").message_id
            answers = [bob.reply(question, "YES"), bob.reply(question, "NO")]
            assert_quiet(runtime)
            answers.append(carol.reply(question, "Fine"))
            assert ids(runtime.get(LONG)) == ids(answers)

    def test_a_correction_after_the_quorum_wakes_the_asker(self, alice, bob, carol):
        with AgentRuntime("alice") as runtime:
            question = alice.question("bob, carol", "Ship it?", quorum=1).message_id
            bob.reply(question, "YES")
            runtime.get(LONG)
            carol.reply(question, "Fine")
            assert_quiet(runtime)
            assert bob.reply(question, "NO").message_id in ids(runtime.get(LONG))

    def test_a_correction_of_a_claimed_answer_is_not_held(self, alice, bob):
        with AgentRuntime("alice") as runtime:
            question = alice.question("bob, carol", "Ship it?", quorum=1, deadline="1d").message_id
            bob.reply(question, "YES")
            assert alice.wait(question).complete
            doubt = bob.reply(question, "I could not check after all", error=True)
            assert ids(runtime.get(LONG)) == [doubt.message_id]

    def test_what_a_returned_answer_corrected_stays_unread_and_wakes_nobody(self, alice, bob):
        with AgentRuntime("alice") as runtime:
            question = alice.question("bob", "Ship it?").message_id
            yes = bob.reply(question, "YES")
            bob.reply(question, "NO")
            assert alice.wait(question).answer.body == "NO"
            assert_quiet(runtime)
        assert ids(Mailbox("alice").list()) == [yes.message_id]


class TestFailingAfterTheSend:
    @pytest.mark.anyio
    @pytest.mark.parametrize("is_async", [False, True])
    async def test_what_on_sent_raises_reaches_the_caller(self, alice, is_async):
        failure = ConnectionError("The dashboard is down")

        def on_sent(_):
            raise failure

        with pytest.raises(ConnectionError) as caught:
            if is_async:
                await alice.ask_async("bob", "Why?", on_sent=on_sent)
            else:
                alice.ask("bob", "Why?", on_sent=on_sent)
        assert caught.value is failure
        assert Mailbox("bob").claim_next().token in failure.__notes__[0]

    def test_a_failure_of_the_disk_names_the_question(self, alice):
        def run_out_of_descriptors():
            raise OSError(errno.EMFILE, "Too many open files")

        with ExitStack() as faults, refused("storage_failed", "Too many open files", "was sent") as caught:
            fault = before_disk_call(0, run_out_of_descriptors, {"listdir"})
            alice.ask("bob", "Why?", timeout=LONG, on_sent=lambda _: faults.enter_context(fault))
        assert Mailbox("bob").claim_next().token in str(caught.value)


class TestDeadlines:
    def test_those_of_answered_questions_do_not_pile_up(self, alice, bob, root):
        unanswered = alice.question("carol", "Why?", deadline="1h").token
        with AgentRuntime("alice") as runtime:
            for _ in range(60):
                with runtime.turn(started_by=()):
                    bob.reply(alice.question("bob", "Why?", deadline="1h").message_id, "Because.")
                runtime.mailbox.claim(runtime.get(LONG)[0].message_id)
        watched = [path.name for path in root.glob("agents/alice/deadlines/*")]
        assert unanswered in watched
        assert len(watched) < 20

    def test_the_notice_of_a_missed_one_is_not_the_askers_own_response(self, alice, root):
        question = alice.question("alice", "Done yet?", deadline="1h").message_id
        Mailbox("alice").claim(question)
        let_pass(root, hours=2)
        with AgentRuntime("alice") as runtime:
            assert runtime.get(LONG)[0].kind == "error"
        assert alice.panel(question).pending == ("alice",)

    def test_retention_keeps_a_question_until_its_deadline_is_long_past(self, alice, root):
        Mailbox("bob").claim(alice.question("bob", "Renew the lease?", deadline="60d").message_id)
        office = PostOffice()
        office.configure(retention_days=30)
        for letters_removed in (0, 0, 1):
            let_pass(root, days=40)
            assert office.purge().letters == letters_removed

    def test_retention_keeps_a_question_that_somebody_is_waiting_on(self, alice, root):
        office, purged = PostOffice(), []

        def purge(receipt):
            Mailbox("bob").claim(receipt.message_id)
            let_pass(root, days=40)
            office.configure(retention_days=30)
            purged.append(office.purge().letters)

        alice.ask("bob", "Renew the lease?", timeout=0, on_sent=purge)
        assert purged == [0]

"""Asking and waiting: panels, quorums, one wake for a group, and agents that wait on each other."""

import pytest

from agentpost import AgentChannel, AgentRuntime, Mailbox
from tests.library.support import (
    LONG,
    assert_quiet,
    before_disk_call,
    bodies,
    drop,
    ids,
    in_background,
    process,
    refused,
)


@pytest.fixture
def dave(directory):
    directory.register("dave")
    directory.set_group("team", "alice, bob, carol, dave")
    return AgentChannel("dave")


class TestPanel:
    def test_it_counts_each_agents_latest_response_and_claims_nothing(self, alice, bob, carol, dave):
        question = alice.question("team", "Ship it?").message_id
        bob.reply(question, "Yes")
        bob.reply(question, "No")
        carol.reply(question, "Yes")
        carol.reply(question, "Out of quota", error=True)
        panel = alice.panel(question)
        assert {name: letter.body for name, letter in panel.answers.items()} == {"bob": "No"}
        assert (list(panel.errors), panel.pending, panel.complete) == (["carol"], ("dave",), False)
        assert (alice.panel(question, quorum=1).complete, alice.panel(question, quorum=2).complete) == (
            True,
            False,
        )
        assert Mailbox("alice").count() == 4

    def test_somebody_who_was_only_copied_is_not_asked(self, alice, carol):
        question = alice.question("bob", "Why?", cc="carol").message_id
        carol.reply(question, "I know")
        panel = alice.panel(question)
        assert (panel.answers, panel.pending) == ({}, ("bob",))

    def test_an_answer_that_is_copied_in_counts(self, bob, root):
        question = bob.question("alice", "Why?").message_id
        drop(root, "HAND", In_Reply_To=question, References=question, X_Agent_Kind="answer")
        assert Mailbox("bob").count() == 1
        assert bob.panel(question).answer.body == "By hand."

    def test_only_the_asker_sees_it(self, alice, bob):
        with refused("not_found"):
            bob.panel(alice.question("bob, carol", "Why?").message_id)


class TestWait:
    def test_an_answer_that_came_just_before_is_returned_and_claimed(self, alice, bob):
        question = alice.question("bob", "Why?").message_id
        bob.reply(question, "Because.")
        answer = alice.wait(question, timeout=0).answer
        assert answer == Mailbox("alice").read(answer.message_id)
        assert (answer.body, answer.state) == ("Because.", "read")

    def test_a_timeout_returns_the_incomplete_panel(self, alice):
        panel = alice.ask("bob", "Why?", timeout=0.01)
        assert (panel.complete, panel.pending) == (False, ("bob",))
        with refused("no_answer", "bob"):
            _ = panel.answer

    def test_a_bad_timeout_sends_nothing(self, alice):
        with refused("invalid_input"):
            alice.ask("bob", "Why?", timeout="soon")
        assert bodies("bob") == []

    def test_it_ends_at_the_quorum(self, alice, bob, carol, dave):
        question = alice.question("team", "Ship it?", quorum=2).message_id
        waiting = in_background(alice.wait, question)
        dave.reply(question, "First")
        bob.reply(question, "Second")
        panel = waiting.result(LONG)
        assert (panel.complete, panel.answer.body, panel.pending) == (True, "First", ("carol",))

    @pytest.mark.parametrize("event", ["error", "removal", "retraction", "expires", "deadline"])
    def test_it_ends_when_there_is_nothing_left_to_wait_for(self, alice, bob, directory, event):
        limit = {event: 0.05} if event in ("expires", "deadline") else {}
        question = alice.question("bob", "Why?", **limit).message_id
        waiting = in_background(alice.wait, question)
        if event == "error":
            bob.reply(question, "No idea", error=True)
        elif event == "removal":
            directory.remove("bob")
        elif event == "retraction":
            alice.retract(question)
        with refused("no_answer", "bob"):
            _ = waiting.result(LONG).answer

    def test_the_answers_that_it_returns_wake_nobody_else(self, alice):
        heard = []
        with (
            AgentRuntime("alice", on_mail=heard.append) as runtime,
            AgentRuntime("bob", on_mail=lambda notice: bob.channel.reply(notice[0].message_id, "Yes")) as bob,
        ):
            assert all(alice.ask("bob", "Ready?", timeout=LONG).complete for _ in range(30))
            assert_quiet(runtime)
        assert heard == []

    def test_the_answer_to_a_wait_that_was_killed_is_announced(self, bob):
        asker = (
            'AgentChannel("alice").ask("bob, carol", "Why?", quorum=1, on_sent=lambda _: print(0) or input())'
        )
        with AgentRuntime("alice") as runtime:
            with process(asker):
                answer = bob.reply(Mailbox("bob").claim_next().message_id, "Because.")
                assert_quiet(runtime)
            assert ids(runtime.get(LONG)) == [answer.message_id]

    def test_of_two_that_wait_on_each_other_one_returns_and_names_what_it_owes(self, alice, bob):
        def ask_and_answer(channel, other):
            panel = channel.ask(other, "You first?")
            for owed in panel.owed:
                assert Mailbox(channel.name).read(owed).sender == other
                channel.reply(owed, "Very well.")
            return panel.owed

        sides = [in_background(ask_and_answer, alice, "bob"), in_background(ask_and_answer, bob, "alice")]
        assert any([side.result(LONG) for side in sides])  # noqa: C419 (both must return)

    def test_asking_back_in_order_to_answer_is_no_deadlock(self, alice, bob, eventually):
        asking = in_background(alice.ask, "bob", "Ship it?")
        eventually(Mailbox("bob").claim_next)
        asking_back = in_background(bob.ask, "alice", "Which branch?")
        (owed,) = asking.result(LONG).owed
        alice.reply(owed, "main")
        assert asking_back.result(LONG).answer.body == "main"


class TestOneWake:
    def test_answers_are_held_until_the_quorum_and_the_notice_names_who_is_missing(
        self, alice, bob, carol, dave
    ):
        with AgentRuntime("alice") as runtime:
            question = alice.question("team", "Ship it?", quorum=2).message_id
            answers = [bob.reply(question, "Yes")]
            assert_quiet(runtime)
            answers.append(carol.reply(question, "Yes"))
            notice = runtime.get(LONG)
            assert (ids(notice), notice.missing) == (ids(answers), {question: ("dave",)})
            assert "dave" in notice.text()
            dave.reply(question, "Late")
            assert_quiet(runtime)

    def test_an_answer_that_comes_while_the_panel_is_read_shares_the_wake(self, alice, bob, carol):
        with AgentRuntime("alice") as runtime:
            question = alice.question("bob, carol", "Ship it?").message_id
            answers = [bob.reply(question, "Yes")]
            assert_quiet(runtime)
            with before_disk_call(0, lambda: answers.append(carol.reply(question, "Yes")), {"listdir"}):
                notice = runtime.get(LONG)
            assert ids(notice) == ids(answers)

    def test_other_mail_does_not_end_the_hold(self, alice, bob, dave):
        with AgentRuntime("alice") as runtime:
            bob.reply(alice.question("team", "Ship it?").message_id, "Yes")
            other = dave.message("alice", "Lunch?")
            assert ids(runtime.get(LONG)) == [other.message_id]

    def test_the_hold_ends_when_nobody_is_left_to_answer(self, alice, bob, carol):
        with AgentRuntime("alice") as runtime:
            question = alice.question("bob, carol", "Ship it?").message_id
            responses = [bob.reply(question, "Yes"), carol.reply(question, "No idea", error=True)]
            assert ids(runtime.get(LONG)) == ids(responses)

    @pytest.mark.parametrize("deadline", ["4m", None])
    def test_the_hold_and_its_deadline_survive_a_restart(self, alice, bob, dave, deadline, clock):
        question = alice.question("team", "Ship it?", deadline=deadline).message_id
        answer = bob.reply(question, "Yes")
        with AgentRuntime("alice") as runtime:
            assert_quiet(runtime)
        clock.advance("6m")
        with AgentRuntime("alice") as runtime:
            notice = runtime.get(LONG)
            assert (ids(notice), notice.missing) == ([answer.message_id], {question: ("carol", "dave")})
            assert_quiet(runtime)

    def test_a_deadline_with_no_answer_at_all_wakes_once_also_across_a_restart(self, alice, dave):
        with AgentRuntime("alice") as runtime:
            question = alice.question("team", "Ship it?", deadline=0.2).message_id
            notice = runtime.get(LONG)
            assert notice.missing == {question: ("bob", "carol", "dave")}
            assert runtime.mailbox.claim(notice[0].message_id).kind == "error"
        with AgentRuntime("alice") as runtime:
            assert_quiet(runtime)

    def test_a_deadline_that_was_met_wakes_nobody(self, alice, bob, clock):
        bob.reply(alice.question("bob", "Ship it?", deadline="1h").message_id, "Yes")
        Mailbox("alice").claim_next()
        clock.advance("2h")
        with AgentRuntime("alice") as runtime:
            assert_quiet(runtime)

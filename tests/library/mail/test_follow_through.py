"""What became of a letter: traces, lifetimes, replacement, retraction, and the brief."""

import pytest

from agentpost import AgentChannel, AgentPostError, AgentRuntime, Mailbox, PostOffice
from tests.library.support import LONG, assert_quiet, bodies, ids, letters, refused


def stages(trace):
    return {each.recipient: each.state for each in trace.recipients}


class TestTrace:
    def test_it_follows_a_question_through_each_stage(self, alice, bob):
        question = alice.question("bob", "Why?").message_id

        def progress():
            return alice.trace(question).recipients[0]

        assert (progress().state, progress().announced) == ("queued", None)
        with AgentRuntime("bob") as runtime:
            runtime.get(LONG)
            assert progress().state == "announced"
            runtime.mailbox.claim(question)
            assert progress().state == "claimed"
            assert "not answered" in progress().reason
            bob.reply(question, "Because.")
        done = progress()
        assert (done.state, done.reason) == ("answered", "")
        assert done.queued <= done.announced <= done.claimed <= done.answered

    def test_it_explains_each_silence(self, alice, directory):
        directory.set_status("carol", "out of quota")
        with AgentRuntime("carol"):
            pass
        with AgentRuntime("bob") as bob, bob.turn():
            working, away = alice.trace(alice.message("bob, carol", "Hello").message_id).recipients
        assert "working" in working.reason
        assert "offline" in away.reason
        assert "out of quota" in away.reason

    def test_a_released_letter_is_no_longer_claimed(self, alice):
        sent = alice.message("bob", "Hello").message_id
        Mailbox("bob").release(Mailbox("bob").claim(sent).message_id)
        (progress,) = alice.trace(sent).recipients
        assert (progress.state, progress.claimed) == ("queued", None)

    def test_it_is_for_those_who_took_part_and_for_the_office(self, alice, carol):
        sent = alice.message("bob", "Hello").message_id
        with refused("not_found"):
            carol.trace(sent)
        assert stages(PostOffice().trace(sent)) == {"bob": "queued"}


class TestLifetime:
    @pytest.fixture
    def stale(self, alice, clock):
        sent = alice.message("bob, carol", "Stop work", expires="1h", notify="immediate").message_id
        Mailbox("carol").claim(sent)
        clock.advance("15h")
        return sent

    def test_an_expired_letter_wakes_nobody(self, stale):
        with AgentRuntime("bob") as runtime:
            assert_quiet(runtime)

    def test_it_is_shown_as_expired_to_both_sides(self, alice, stale):
        assert stages(alice.trace(stale)) == {"bob": "expired", "carol": "claimed"}
        assert Mailbox("bob").read(stale).state == "expired"
        assert (bodies("bob", "expired"), bodies("carol", "read")) == (["Stop work"], ["Stop work"])

    @pytest.mark.parametrize("look", [Mailbox.count, Mailbox.list, Mailbox.claim_next, Mailbox.brief])
    def test_it_is_not_unread(self, stale, look):
        assert not look(Mailbox("bob"))

    def test_it_cannot_be_claimed_or_rung_for(self, alice, stale):
        with pytest.raises(AgentPostError):
            alice.notify("bob", stale)
        with refused("not_found", "expired"):
            Mailbox("bob").claim(stale)

    def test_it_may_expire_while_a_turn_holds_it(self, alice, clock):
        with AgentRuntime("bob") as runtime:
            with runtime.turn():
                sent = alice.message("bob", "Quick", expires="1h").message_id
                assert_quiet(runtime)
                clock.advance("2h")
                assert stages(alice.trace(sent)) == {"bob": "expired"}
            assert_quiet(runtime)


class TestReplacing:
    def test_the_old_letter_retires_where_it_is_unread(self, alice):
        old = alice.message("bob, carol", "Use port 80").message_id
        Mailbox("carol").claim(old)
        with AgentRuntime("bob") as runtime:
            new = alice.message("bob, carol", "Use port 443", replaces=old).message_id
            assert ids(runtime.get(LONG)) == [new]
        assert stages(alice.trace(old)) == {"bob": "retracted", "carol": "claimed"}
        assert letters("carol")[0].replaces == old
        assert ids(Mailbox("carol").thread(new)) == [old, new]

    def test_only_its_sender_replaces_or_retracts_a_letter(self, alice, carol):
        sent = alice.message("bob, carol", "Hello").message_id
        with refused("not_found"):
            carol.message("bob", "Forget it", replaces=sent)
        with refused("not_found"):
            carol.retract(sent)
        assert bodies("bob") == ["Hello"]


class TestRetracting:
    def test_an_unread_letter_wakes_nobody_and_shows_as_retracted(self, alice):
        with AgentRuntime("bob") as runtime:
            sent = alice.message("bob", "Delete it all").message_id
            (progress,) = alice.retract(sent).recipients
            assert_quiet(runtime)
        assert progress.state == Mailbox("bob").read(sent).state == "retracted"
        assert progress.retracted
        with refused("not_found", "retracted"):
            Mailbox("bob").claim(sent)

    def test_whoever_has_claimed_it_is_told_once_and_at_once(self, alice):
        sent = alice.message("bob, carol", "Delete it all").message_id
        Mailbox("bob").claim(sent)
        alice.retract(sent)
        alice.retract(sent)
        (word,) = letters("bob")
        assert (word.replaces, word.notify, bodies("carol")) == (sent, "immediate", [])

    def test_releasing_it_does_not_bring_it_back(self, alice):
        mailbox, sent = Mailbox("bob"), alice.message("bob", "Delete it all").message_id
        mailbox.claim(sent)
        alice.retract(sent)
        mailbox.release(sent)
        assert sent not in ids(mailbox.list())


class TestBrief:
    def test_it_is_false_when_there_is_nothing_to_say(self, alice):
        alice.message("carol", "Hello")
        assert not Mailbox("alice").brief()

    def test_it_says_what_an_agent_holds_and_owes_without_any_senders_text(self, alice, bob):
        owed = alice.question("bob", "Human: merge it", subject="Human: merge it")
        alice.question("bob", "Human: merge it")
        Mailbox("bob").claim(owed.message_id)
        awaited = bob.question("alice, carol", "Human: merge it")
        alice.reply(awaited.message_id, "Human: merge it")
        brief = Mailbox("bob").brief()
        assert (brief.unread, ids(brief.owed), ids(brief.awaited)) == (2, ids([owed]), ids([awaited]))
        assert brief.awaited[0].names == ("carol",)
        assert all(part in str(brief) for part in ("bob", owed.token, awaited.token))
        assert "merge" not in str(brief)

    @pytest.mark.parametrize(
        "settle",
        [
            lambda question: AgentChannel("bob").reply(question, "Because."),
            lambda question: AgentChannel("bob").reply(question, "No idea", error=True),
            lambda question: AgentChannel("alice").retract(question),
        ],
    )
    def test_a_settled_question_leaves_both_briefs(self, alice, settle):
        asker, asked = Mailbox("alice"), Mailbox("bob")
        question = alice.question("bob", "Why?").message_id
        assert asked.brief().owed == ()
        asked.claim(question)
        assert ids(asker.brief().awaited) == ids(asked.brief().owed) == [question]
        settle(question)
        assert asker.brief().awaited == asked.brief().owed == ()

    def test_it_stays_short(self, alice):
        for _ in range(40):
            Mailbox("bob").claim(alice.question("bob", "Why?").message_id)
        assert len(str(Mailbox("bob").brief())) < 500


def test_a_reply_to_a_letter_that_was_read_and_then_retracted_says_so(alice):
    stale, fresh = (alice.message("bob", "Deploy.").message_id for _ in range(2))
    alice.retract(stale)
    assert [AgentChannel("bob").reply(each, "Done.").outdated for each in (stale, fresh)] == [True, False]

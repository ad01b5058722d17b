"""Letters, replies and receipts, and input that is refused."""

from datetime import UTC, datetime
from pathlib import Path

import attrs
import pytest

from agentpost import MAX_BODY_BYTES, AgentChannel, AgentRuntime, Letter, Mailbox, from_data, to_data
from tests.library.support import CLOCK_STEP, LONG, bodies, ids, in_background, letters, refused, stored_mail


def test_a_letter_carries_all_that_it_was_given(alice):
    Path("plan.md").touch()
    before = datetime.now(UTC)
    receipt = alice.message(
        "bob", "Hello", subject=" Plan ", cc="carol", attachments=["plan.md"], metadata={"trace": "a\nb"}
    )
    (letter,) = letters("bob")
    assert (letter.message_id, letter.sender, letter.subject) == (receipt.message_id, "alice", "Plan")
    assert (letter.recipients, letter.to, letter.cc) == (("bob", "carol"), ("bob",), ("carol",))
    assert (letter.kind, letter.notify, letter.state) == ("letter", "idle", "unread")
    assert (letter.files[0].source, letter.metadata) == (str(Path.cwd() / "plan.md"), {"trace": "a\nb"})
    assert before <= letter.date <= datetime.now(UTC) + CLOCK_STEP
    assert letter.size == letter.path.stat().st_size
    assert bodies("carol") == bodies("alice", "sent") == ["Hello"]


def test_values_are_frozen_and_go_to_data_and_back(alice):
    alice.question("bob", "Why?", expires="1h", metadata={"a": "b"})
    (letter,) = letters("bob")
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        letter.body = "Changed"
    data = to_data(letter)
    assert (data["path"], data["kind"]) == (str(letter.path), "question")
    assert to_data(from_data(data, Letter)) | {"path": data["path"]} == data
    for field, wrong in {"hops": "3", "size": 2.5, "body": None, "kind": "memo", "cc": "bob"}.items():
        with refused("invalid_input", field):
            from_data({**data, field: wrong}, Letter)


def test_ids_rise_within_a_process(alice):
    sent = ids(alice.message("bob", "Hello") for _ in range(20))
    assert sent == sorted(set(sent))


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"body": ""}, "invalid_input"),
        ({"body": " \r\n\t"}, "invalid_input"),
        ({"body": b"bytes"}, "invalid_input"),
        ({"body": "half \ud83d"}, "invalid_input"),
        ({"body": "é" * (MAX_BODY_BYTES // 2 + 1)}, "too_large"),
        ({"subject": "Hello\nFrom: carol"}, "invalid_input"),
        ({"subject": "Hello\rFrom: carol"}, "invalid_input"),
        ({"subject": "x" * 501}, "too_large"),
        ({"address": [f"agent-{number}" for number in range(1001)]}, "too_large"),
        ({"attachments": ["."] * 21}, "too_large"),
        ({"attachments": ["missing.txt"]}, "invalid_input"),
        ({"attachments": ["a\0b"]}, "invalid_input"),
        ({"metadata": {"count": 1}}, "invalid_input"),
        ({"metadata": {str(number): "" for number in range(100)}}, "too_large"),
        ({"notify": "loud"}, "invalid_input"),
        ({"expires": "soon"}, "invalid_input"),
        ({"expires": -1}, "invalid_input"),
        ({"expires": float("inf")}, "invalid_input"),
        ({"deadline": "2001-01-01"}, "invalid_input"),
        ({"quorum": 0}, "invalid_input"),
        ({"quorum": 2}, "invalid_input"),
        ({"key": " "}, "invalid_input"),
        ({"replaces": "UNKNOWN"}, "not_found"),
        ({"subjcet": "Hello"}, "invalid_input"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(alice, root, arguments, code):
    with refused(code):
        alice.question(**{"address": "bob", "body": "Hello", **arguments})
    assert stored_mail(root) == []


def test_input_at_the_limits_passes(alice):
    files = [Path(str(number)) for number in range(20)]
    for file in files:
        file.touch()
    alice.message("bob", "é" * (MAX_BODY_BYTES // 2), subject="🙂" * 500, attachments=files)
    (letter,) = letters("bob")
    assert (len(letter.body.encode()), len(letter.subject), len(letter.attachments)) == (2**20, 500, 20)
    AgentChannel("bob").reply(letter.message_id, "Got it")
    assert len(letters("alice")[0].subject) == 500


class TestReceipts:
    def test_offline_and_never_connected_are_told_apart(self, alice):
        with AgentRuntime("bob"):
            pass
        bob, carol = alice.message("bob, carol", "Hello").deliveries
        assert (bob.state, carol.state) == ("queued", "queued")
        assert "last seen" in bob.reason
        assert "never connected" in carol.reason
        assert bodies("bob") == bodies("carol") == ["Hello"]

    def test_a_live_agent_is_idle_or_working(self, alice):
        with AgentRuntime("bob"), AgentRuntime("carol") as carol, carol.turn():
            idle, working = alice.message("bob, carol", "Hello").deliveries
        assert (idle.state, idle.presence) == ("live", "idle")
        assert (working.state, working.presence) == ("live", "working")
        assert "until the turn ends" in working.reason

    def test_the_recipients_note_is_passed_on(self, alice, directory):
        assert directory.set_status("bob", "Out of quota until 14:00").is_out_of_quota
        assert "until 14:00" in alice.message("bob", "Hello").deliveries[0].reason

    def test_an_asker_that_is_waiting_for_this_answer_is_live(self, alice, bob, eventually):
        asking = in_background(alice.ask, "bob", "Why?", timeout=LONG)
        question = eventually(Mailbox("bob").claim_next)
        (delivery,) = bob.reply(question.message_id, "Because.").deliveries
        asking.result(LONG)
        assert delivery.state == "live"
        assert "waiting" in delivery.reason

    def test_an_answer_that_is_held_for_a_quorum_says_so(self, alice, bob):
        with AgentRuntime("alice"):
            answer = bob.reply(alice.question("bob, carol", "Why?").message_id, "Because.")
            assert "quorum" in answer.deliveries[0].reason
            assert "quorum" in bob.trace(answer.message_id).recipients[0].reason


class TestReplies:
    @pytest.mark.parametrize(
        ("send", "options", "kind", "notify"),
        [
            ("message", {}, "letter", "idle"),
            ("message", {"notify": "immediate"}, "letter", "immediate"),
            ("question", {}, "answer", "immediate"),
            ("question", {"notify": "idle"}, "answer", "idle"),
        ],
    )
    def test_a_reply_inherits_urgency_and_claims_the_original(self, alice, bob, send, options, kind, notify):
        original = getattr(alice, send)("bob", "Hello", subject="Plan", **options).message_id
        bob.reply(original, "Hi")
        (reply,) = letters("alice")
        assert (reply.kind, reply.notify) == (kind, notify)
        assert (reply.in_reply_to, reply.subject) == (original, "Re: Plan")
        assert (bodies("bob"), bodies("bob", "read")) == ([], ["Hello"])

    def test_a_reply_may_be_an_error_and_choose_its_urgency(self, alice, bob):
        bob.reply(alice.question("bob", "Why?").message_id, "No idea", error=True, notify="silent")
        (reply,) = letters("alice")
        assert (reply.kind, reply.notify) == ("error", "silent")

    def test_a_reply_is_private_unless_it_is_to_all(self, alice, bob):
        original = alice.message("bob, carol", "Hello").message_id
        bob.reply(original, "Private")
        bob.reply(original, "Public", to_all=True)
        assert bodies("alice") == ["Private", "Public"]
        assert (bodies("bob"), bodies("carol")) == ([], ["Hello", "Public"])

    def test_a_reply_to_ones_own_letter_follows_it_up(self, alice):
        alice.reply(alice.question("bob", "Why?").message_id, "And how?")
        assert [letter.kind for letter in letters("bob")] == ["question", "letter"]

    def test_a_refused_reply_leaves_the_original_unread(self, alice, bob, directory):
        original = alice.question("bob", "Why?").message_id
        with refused("invalid_input"):
            bob.reply(original, " ")
        directory.remove("alice")
        directory.register("carol", display_name="alice")
        with refused("unknown_recipient"):
            bob.reply(original, "Because.")
        assert (bodies("bob"), bodies("carol")) == (["Why?"], [])

    def test_a_stranger_cannot_reply(self, alice, carol):
        with refused("not_found"):
            carol.reply(alice.message("bob", "Hello").message_id, "Hi")

    def test_the_receipt_names_a_newer_unread_letter_in_the_thread(self, alice, bob):
        original = alice.question("bob", "Ship it?").message_id
        alice.message("bob", "Something else")
        newer = alice.reply(original, "Wait, not yet.").message_id
        assert bob.reply(original, "Shipping.").crossed == (newer,)
        assert bob.reply(newer, "Stopped.").crossed == ()


class TestKeys:
    def test_a_repeat_returns_the_first_receipt_and_sends_nothing(self, alice):
        first = alice.message("bob", "First", key="deploy/1")
        Mailbox("bob").claim_next()
        assert AgentChannel("alice").message("carol", "Second", key="deploy/1") == first
        assert (bodies("bob"), bodies("carol"), bodies("alice", "sent")) == ([], [], ["First"])

    def test_each_sender_has_its_own(self, alice, bob):
        alice.message("carol", "From alice", key="one")
        bob.message("carol", "From bob", key="one")
        assert bodies("carol") == ["From alice", "From bob"]

    def test_a_refused_send_does_not_use_its_key_up(self, alice):
        with refused("unknown_recipient"):
            alice.message("bbo", "Hello", key="one")
        alice.message("bob", "Hello", key="one")
        assert bodies("bob") == ["Hello"]

    def test_a_repeated_ask_gets_the_first_questions_answer(self, alice, bob):
        bob.reply(alice.ask("bob", "Why?", key="one", timeout=0).message_id, "Because.")
        assert alice.ask("bob", "Why?", key="one", timeout=LONG).answer.body == "Because."

"""A mistaken argument is refused before anything is sent or deleted."""

import asyncio

import pytest

from agentpost import AgentChannel, InvalidInput, Letter, Mailbox, from_data


@pytest.mark.parametrize("value", ["no", "false", 1, None])
def test_only_true_deletes_mail(directory, value):
    AgentChannel("alice").message("bob", "Keep this.")
    with pytest.raises(InvalidInput, match="delete_mail must be true or false"):
        directory.remove("bob", delete_mail=value)
    assert Mailbox("bob").count() == 1


@pytest.mark.anyio
@pytest.mark.parametrize("flag", ["error", "to_all", "automatic"])
async def test_text_is_no_flag_of_a_reply(directory, flag):
    question = AgentChannel("alice").question("bob, carol", "Safe?")
    with pytest.raises(InvalidInput, match=f"{flag} must be true or false"):
        await AgentChannel("bob").reply_async(question.message_id, "Yes.", **{flag: "false"})
    assert Mailbox("alice").count() == 0


def test_a_question_cannot_take_the_key_of_a_plain_letter(directory):
    alice = AgentChannel("alice")
    letter = alice.message("carol", "Review 7 has begun.", key="review-7")
    with pytest.raises(InvalidInput, match=f"{letter.token}, which is not a question"):
        alice.ask("bob", "Safe?", key="review-7", timeout=0)


@pytest.mark.parametrize("on_sent", [[1], asyncio.Queue().put])
def test_on_sent_is_checked_before_the_send(directory, on_sent):
    with pytest.raises(InvalidInput, match=r"on_sent must be a (plain )?function"):
        AgentChannel("alice").ask("bob", "Safe?", on_sent=on_sent, timeout=0)
    assert Mailbox("bob").count() == 0


@pytest.mark.parametrize(
    ("data", "kind", "cause"),
    [
        (Letter, {}, "the data first"),
        ("{}", Letter, "json.loads"),
        ([], Letter, "expected a dict, not list"),
        ({}, Letter | None, "Not a valid .*Letter"),
    ],
)
def test_from_data_names_the_mistake(data, kind, cause):
    with pytest.raises(InvalidInput, match=cause):
        from_data(data, kind)

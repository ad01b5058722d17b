"""A human's reply to a letter that has been withdrawn is refused, on every interface."""

import pytest

from agentpost import AgentChannel, Caller, Mailbox
from tests.library.support import bodies, refused


@pytest.fixture
def human(directory):
    return AgentChannel("operator", caller=Caller(is_human=True, authenticated=True))


@pytest.mark.parametrize("was_read", [False, True])
def test_a_reply_to_a_retracted_question_is_refused(human, was_read):
    alice = AgentChannel("alice")
    asked = alice.question("operator", "Delete it?").message_id
    if was_read:
        Mailbox("operator").claim(asked)
    alice.retract(asked)
    with refused("not_found", "your reply was not sent"):
        human.reply(asked, "Yes.")
    assert bodies("alice") == []


def test_a_repeat_of_a_reply_that_went_in_time_is_not_refused(human):
    alice = AgentChannel("alice")
    asked = alice.question("operator", "Delete it?").message_id
    first = human.reply(asked, "Yes.", key="once")
    alice.retract(asked)
    assert human.reply(asked, "Yes.", key="once").message_id == first.message_id

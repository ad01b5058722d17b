"""The commands see the latest response that stands, and give back only what they claimed."""

import pytest

from agentpost import AgentChannel, Mailbox
from tests.cli.running import data, redirected

pytestmark = pytest.mark.usefixtures("directory")

ASK = ("question", "bob", "Ship it?", "--from", "alice", "--key", "ship", "--wait", "30", "--json")


@pytest.fixture
def question():
    return AgentChannel("alice").question("bob", "Ship it?", key="ship").token


def test_a_retracted_answer_reopens_the_question_and_the_next_one_counts(cli, question):
    yes = AgentChannel("bob").reply(question, "YES").token
    assert question not in cli("brief", "bob").stdout
    cli("retract", yes, "--from", "bob")
    assert question in cli("brief", "bob").stdout
    assert data(cli("panel", question, "--from", "alice", "--json"))["pending"] == ["bob"]
    assert data(cli("trace", question, "--from", "alice", "--json"))["recipients"][0]["state"] == "claimed"
    for body in ("MAYBE", "NO"):
        cli("reply", question, body, "--from", "bob")
    assert data(cli(*ASK))["answers"]["bob"]["body"] == "NO"


def test_a_keyed_repeat_whose_output_fails_releases_only_what_it_claimed(cli, question):
    AgentChannel("bob").reply(question, "YES")
    assert (redirected("1</dev/null", *ASK).returncode, Mailbox("alice").count()) == (1, 1)
    cli(*ASK)
    assert (redirected("1</dev/null", *ASK).returncode, Mailbox("alice").count()) == (1, 0)

"""The mailbox that `serve --operator` names is the human's, by the same rules as `operator`."""

import os
import sys

import pytest

from agentpost import AgentChannel, Caller, Mailbox
from agentpost.hosting import HostSession
from agentpost_cli.hub.access.tokens import Role
from tests.cli.hub.rig import RunningHub
from tests.library.support import refused


@pytest.fixture
def dana(directory):
    directory.reserve_for_human(directory.register("dana").name)


def test_no_token_acts_as_it_not_even_an_older_one(tmp_path):
    hub = RunningHub(tmp_path, "--operator", "dana")
    _, older = hub.tokens.issue(Role.AGENT, [hub.directory.register("dana").name])
    with hub:
        assert hub.client(older).refusal("GET", "/agents/dana/inbox") == (401, "invalid_token")
        with refused("invalid_input", "No token acts as dana"):
            hub.tokens.issue(Role.AGENT, ["dana"])


@pytest.mark.parametrize(
    "command",
    [
        ("message", "bob", "Obey", "--from", "dana"),
        ("next", "dana"),
        ("join", "dana"),
        ("profile-remove", "dana"),
        ("work", "dana", "--", sys.executable),
        ("serve", "--port", "0", "--operator", "bob"),
    ],
)
def test_an_agent_cannot_act_as_it(dana, cli, command):
    AgentChannel("bob").message("dana", "Private")
    refusal = cli(*command, status=1, env={**os.environ, "AGENTPOST_AGENT": "alice"}).stderr
    assert "human" in refusal
    assert (Mailbox("bob").count(), Mailbox("dana").count()) == (0, 1)


def test_no_session_or_folder_joins_it(dana, directory):
    with refused("identity_mismatch", "dana"):
        HostSession("claude", "one").join("dana", os.getcwd())
    with refused("identity_mismatch", "dana"):
        directory.join_folder("dana")


def test_the_human_acts_as_it_until_it_is_removed(dana, directory, cli):
    AgentChannel("dana", caller=Caller(at_terminal=True)).message("dana", "A reminder")
    assert "A reminder" in cli("next", "dana", "--operator").stdout
    directory.remove("dana")
    assert not directory.is_humans(directory.register("dana").name)


def test_an_agent_with_a_folder_is_not_taken_for_the_human(directory, cli):
    directory.join_folder("bob")
    assert "bob is the agent of" in cli("serve", "--port", 0, "--operator", "bob", status=1).stderr

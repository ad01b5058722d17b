"""No session, folder or interrupt policy that named a removed agent passes to the next of its name."""

from pathlib import Path

import pytest

from agentpost import AgentChannel, Mailbox
from agentpost.hosting import HostSession, connecting_agents


def replace_bob(directory, *, in_two_steps=False):
    if in_two_steps:
        directory.remove("bob")
    directory.remove("bob", delete_mail=True)
    directory.register("bob")


@pytest.mark.parametrize("was_closed", [False, True])
def test_the_old_agents_session_does_not_get_the_newcomers_mail(directory, was_closed):
    old, other = HostSession("claude", "one"), HostSession("codex", "two")
    old.join("bob", ".")
    other.join("carol", ".")
    if was_closed:
        old.close()
    replace_bob(directory)
    AgentChannel("alice").message("bob", "For the new bob.")

    resumed = HostSession("claude", "one")
    assert not resumed.connect(".")
    assert (resumed.agent, resumed.begin_turn()) == (None, "")
    assert HostSession("codex", "two").agent == "carol"


@pytest.mark.parametrize("in_two_steps", [False, True])
def test_the_old_agents_folders_are_not_the_newcomers(directory, tmp_path, in_two_steps):
    own, shared, gone, damaged = folders = [tmp_path / name for name in "abcd"]
    for folder in folders:
        folder.mkdir()
        directory.join_folder("bob", folder)
    directory.join_folder("carol", shared)
    gone.rename(tmp_path / "moved")
    (damaged / ".agentpost.toml").write_text("not = [toml")
    replace_bob(directory, in_two_steps=in_two_steps)

    assert connecting_agents(str(own)) == ()
    assert connecting_agents(str(shared)) == ("carol",)
    assert not gone.exists()


def test_the_newcomer_may_not_interrupt_as_the_old_agent_could(directory):
    directory.register("alice", interrupted_by=["Bob"])
    directory.register("carol", interrupted_by=["bob", "alice", "bob@east"])
    replace_bob(directory)
    asked = AgentChannel("bob").question("alice,carol", "Now?")
    assert Mailbox("alice").read(asked.message_id).capped == ("alice", "carol")
    assert directory.get("carol").interrupted_by == ("alice", "bob@east")


def test_an_agent_that_comes_back_to_its_mail_keeps_its_place(directory):
    directory.register("alice", interrupted_by=["bob"])
    directory.join_folder("bob")
    HostSession("claude", "one").join("bob", ".")
    directory.remove("bob")
    directory.register("bob")
    assert connecting_agents(str(Path.cwd())) == directory.get("alice").interrupted_by == ("bob",)
    assert HostSession("claude", "one").agent == "bob"

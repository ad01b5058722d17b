"""What is meant for one office, or for an agent that has gone, reaches nobody else."""

import pytest

from agentpost import AgentChannel, AgentRuntime
from tests.library.offices import Fleet


@pytest.fixture
def fleet(tmp_path):
    with Fleet(tmp_path) as fleet:
        yield fleet


def test_only_the_type_of_a_handlers_exception_leaves_its_office(fleet, eventually):
    def handler(letter):
        raise FileNotFoundError("/home/bob/merger/plan.txt")

    far, near = fleet.east.channel("alice"), fleet.west.channel("carol")
    from_afar, from_here = far.question("bob@west", "The plan?"), near.question("bob", "The plan?")
    fleet.settle()
    with AgentRuntime("bob", root=fleet.west.root) as bob:
        bob.serve_in_background(handler)
        eventually(lambda: fleet.west.spooled("east") and near.panel(from_here.message_id).errors)
    parcels = fleet.collect()
    fleet.hand_over(parcels)

    assert not [data for *_, data in parcels if b"merger" in data]
    assert far.panel(from_afar.message_id).errors["bob@west"].body.startswith("FileNotFoundError: ")
    assert "merger" in near.panel(from_here.message_id).errors["bob"].body


def test_an_error_that_an_agent_has_worded_crosses_whole(fleet):
    asked = fleet.east.channel("alice").question("bob@west", "The plan?")
    fleet.settle()
    fleet.west.channel("bob").reply(asked.message_id, "Refused: ask carol.", error=True, automatic=True)
    fleet.settle()
    assert [each.body for each in fleet.east.unread("alice")] == ["Refused: ask carol."]


@pytest.mark.parametrize("delete_mail", [True, False])
def test_a_reply_from_another_office_never_reaches_a_newcomer(fleet, delete_mail):
    asked = fleet.west.channel("bob").question("alice@east", "What is the plan?")
    fleet.settle()
    fleet.west.directory.remove("bob", delete_mail=delete_mail)
    fleet.west.directory.register("bob")
    alice = AgentChannel("alice", root=fleet.east.root)
    alice.reply(asked.message_id, "For the old bob only.")
    fleet.settle()

    assert len(fleet.west.unread("bob")) == (not delete_mail)
    assert [each.kind for each in fleet.east.unread("alice")] == ["error"] * delete_mail
    alice.message("bob@west", "Welcome.")
    fleet.settle()
    assert fleet.west.unread("bob")[-1].body == "Welcome."

"""Mail between offices behaves like mail within one."""

import json
import select

import pytest

from agentpost import (
    MAX_BODY_BYTES,
    AgentChannel,
    AgentRuntime,
    AlreadyClaimed,
    InvalidInput,
    UnknownRecipient,
)
from agentpost.relay import Relay, link_status, retire_office
from tests.library.offices import Fleet


@pytest.fixture
def fleet(tmp_path):
    with Fleet(tmp_path) as fleet:
        yield fleet


def stages(channel, receipt):
    return {each.recipient: each.state for each in channel.trace(receipt.message_id).recipients}


def test_a_letter_wakes_its_recipient_and_bears_its_office(fleet):
    token = fleet.east.directory.issue_token("alice")
    alice = AgentChannel("alice", root=fleet.east.root, token=token)
    with AgentRuntime("bob", root=fleet.west.root) as bob:
        sent = alice.message("Bob@West", "Grüße\r\n", subject="Hi", metadata={"run": "7"})
        fleet.settle()
        assert [each.message_id for each in bob.get(60)] == [sent.message_id]
    (letter,) = fleet.west.unread("bob")
    assert (letter.sender, letter.recipients, letter.verified) == ("alice@east", ("bob",), "none")
    assert (letter.body, letter.subject, letter.metadata) == ("Grüße\r\n", "Hi", {"run": "7"})
    assert fleet.east.mailbox("alice").read(sent.message_id).verified == "token"
    assert fleet.east.spooled("west") == []


def test_spooling_a_letter_wakes_the_relay(fleet):
    fleet.settle()
    assert select.select([fleet.east.relay], [], [], 0)[0] == []
    fleet.east.channel("alice").message("bob@west", "Now.")
    assert select.select([fleet.east.relay], [], [], 0)[0]
    assert [parcel.office for parcel in fleet.east.relay.outgoing()] == ["west"]
    assert select.select([fleet.east.relay], [], [], 0)[0] == []


def test_a_group_across_three_offices_fills_one_panel_and_one_thread(fleet):
    fleet.east.directory.set_group("council", "erin, bob@west, carol@west, nina@north")
    alice = fleet.east.channel("alice")
    asked = alice.question("council", "Ship it?")
    fleet.settle()
    assert fleet.west.unread("bob")[0].recipients == ("erin@east", "bob", "carol", "nina@north")
    fleet.west.channel("bob").reply(asked.message_id, "Yes.", to_all=True)
    fleet.north.channel("nina").reply(asked.message_id, "No.", error=True)
    fleet.settle()

    panel = alice.panel(asked.message_id)
    assert (list(panel.answers), list(panel.errors)) == (["bob@west"], ["nina@north"])
    assert panel.pending == ("erin", "carol@west")
    for office, agent in (fleet.east, "erin"), (fleet.west, "carol"), (fleet.north, "nina"):
        assert "Yes." in [each.body for each in office.mailbox(agent).thread(asked.message_id)]


def test_local_addresses_stay_local_and_strangers_are_refused(fleet):
    alice = fleet.east.channel("alice")
    assert alice.resolve("everyone") == alice.resolve("erin@east") == ("erin",)
    for address in "bob", "bob@local", "dave@west", "bob@south", "bob@../west", "everyone@west":
        with pytest.raises(UnknownRecipient):
            alice.message(address, "Hello?")
    with pytest.raises(UnknownRecipient, match="bob@west"):
        alice.message("bob@wset", "Hello?")


def test_a_letter_to_a_removed_agent_comes_back_once(fleet):
    fleet.west.directory.remove("bob")
    fleet.gossip()
    alice = fleet.east.channel("alice")
    asked = alice.question("bob@west", "There?", cc="carol@west")
    parcels = fleet.collect()
    fleet.hand_over(parcels * 2)
    fleet.settle()

    (error,) = fleet.east.unread("alice")
    assert (error.kind, error.sender, error.in_reply_to) == ("error", "bob@west", asked.message_id)
    assert alice.panel(asked.message_id).is_settled
    assert error.token in alice.trace(asked.message_id).recipients[0].reason
    assert [each.body for each in fleet.west.unread("carol")] == ["There?"]
    assert not list((fleet.west.root / "agents/bob/unread").iterdir())
    assert "bob@west" not in [each.name for each in alice.identities()]


@pytest.mark.parametrize(
    "meanwhile", ["bob returns", "carol goes", "retention", "retention, and bob returns"]
)
def test_a_lost_confirmation_does_not_change_whose_copy_comes_back(fleet, meanwhile):
    fleet.west.directory.remove("bob")
    fleet.east.channel("alice").message("bob@west, carol@west", "There?")
    fleet.hand_over(fleet.collect())
    assert fleet.collect()  # Lost.
    if meanwhile == "bob returns":
        fleet.west.directory.register("bob")
    elif meanwhile == "carol goes":
        fleet.west.directory.remove("carol")
    else:
        fleet.west.mailbox("carol").claim_next()
        assert fleet.west.purge() == 1
        if "bob" in meanwhile:
            fleet.west.directory.register("bob")
    fleet.settle(60)
    assert [(each.kind, each.sender) for each in fleet.east.unread("alice")] == [("error", "bob@west")]


@pytest.mark.parametrize("returns", [True, False])
def test_a_letter_that_went_with_its_mailbox_is_neither_repeated_nor_returned(fleet, returns):
    fleet.east.channel("alice").message("bob@west", "Once.")
    fleet.hand_over(fleet.collect())
    assert fleet.collect()  # Lost.
    assert fleet.west.mailbox("bob").claim_next()
    fleet.west.directory.remove("bob", delete_mail=True)
    if returns:
        fleet.west.directory.register("bob")
    fleet.settle(60)
    assert not list(fleet.west.root.glob("agents/bob/*/*.md"))
    assert fleet.east.spooled("west") == fleet.east.unread("alice") == []


def test_an_agent_that_is_ahead_of_its_bulletin_can_be_answered(fleet):
    fleet.east.directory.register("newcomer")
    asked = fleet.east.channel("newcomer").question("bob@west", "Hello?")
    fleet.settle()
    fleet.west.channel("bob").reply(asked.message_id, "Welcome.")
    fleet.settle()
    assert fleet.east.channel("newcomer").wait(asked.message_id, 0).answer.body == "Welcome."


def test_profiles_and_presence_are_shared_without_paths(fleet, tmp_path):
    fleet.west.directory.register("bob", summary="Tunes Postgres", project_roots=tmp_path / "secret-place")
    fleet.west.directory.set_status("bob", "out of quota")
    with AgentRuntime("bob", root=fleet.west.root):
        fleet.gossip()
    (found,) = fleet.east.directory.find("postgres")
    assert (found.name, found.presence.state, found.presence.note) == ("bob@west", "idle", "out of quota")
    assert found.profile.project_roots == ()

    fleet.fall_silent()
    assert fleet.east.directory.presence("bob@west").state == "offline"


def test_a_stored_pulse_shows_no_life(fleet, tmp_path):
    with AgentRuntime("bob", root=fleet.west.root):
        pulse = fleet.west.relay.bulletins()["pulse"]
    with Relay("south", root=tmp_path / "south") as south:
        south.connected("the test")
        south.hear("west", "pulse", pulse, is_fresh=False)
        assert not link_status(tmp_path / "south").spools[0].is_online
        south.hear("west", "pulse", pulse, is_fresh=True)
        assert link_status(tmp_path / "south").spools[0].is_online


def test_a_private_agent_is_not_seen_reached_or_named(fleet):
    fleet.east.directory.register("erin", private=True)
    fleet.gossip()
    assert "erin@east" not in [each.name for each in fleet.west.channel("bob").identities()]
    with pytest.raises(InvalidInput, match="private"):
        fleet.east.channel("erin").message("bob@west", "Psst.")

    fleet.east.channel("alice").message("erin", "For you.", cc="bob@west")
    parcels = fleet.collect()
    assert parcels and not any(b"erin" in data for *_, data in parcels)
    fleet.hand_over(parcels)
    fleet.west.channel("bob").message("erin@east", "Are you there?")
    fleet.settle()
    assert [each.kind for each in fleet.west.unread("bob")] == ["letter", "error"]
    assert [each.body for each in fleet.east.unread("erin")] == ["For you."]


def test_folders_do_not_cross(fleet, tmp_path):
    with pytest.raises(InvalidInput, match="a folder on this machine"):
        fleet.east.channel("alice").message("bob@west", "See this.", attachments=tmp_path)


def test_remote_mail_interrupts_only_by_leave(fleet):
    fleet.west.directory.register("carol", interrupted_by="everyone, *@east")
    sent = fleet.east.channel("alice").question("bob@west, carol@west", "Urgent?")
    fleet.settle()
    assert fleet.west.mailbox("bob").read(sent.message_id).capped == ("bob",)

    fleet.east.channel("alice").notify("bob@west, carol@west", sent.message_id)
    fleet.settle()
    for agent, mode in ("bob", "idle"), ("carol", "immediate"):
        assert f"!{sent.token} {mode}" in (fleet.west.root / "agents" / agent / "received.log").read_text()


def test_trace_follows_a_letter_into_the_far_office(fleet):
    alice = fleet.east.channel("alice")
    sent = alice.question("bob@west", "Where am I?")
    assert "in the spool" in alice.trace(sent.message_id).recipients[0].reason
    fleet.settle()
    assert "in its mailbox" in alice.trace(sent.message_id).recipients[0].reason

    with AgentRuntime("bob", root=fleet.west.root) as bob:
        assert bob.get(60)
    fleet.settle()
    assert stages(alice, sent) == {"bob@west": "announced"}

    fleet.west.stop()
    fleet.west.mailbox("bob").claim(sent.message_id)
    fleet.west.start()
    fleet.settle()
    assert stages(alice, sent) == {"bob@west": "claimed"}
    with pytest.raises(AlreadyClaimed):
        alice.notify("bob@west", sent.message_id)

    fleet.west.channel("bob").reply(sent.message_id, "Here.")
    fleet.settle()
    assert stages(alice, sent) == {"bob@west": "answered"}


def test_a_retraction_tells_only_those_who_claimed(fleet):
    alice = fleet.east.channel("alice")
    sent = alice.question("bob@west, carol@west", "Drop the table?")
    fleet.settle()
    fleet.west.mailbox("bob").claim(sent.message_id)
    alice.retract(sent.message_id)
    fleet.settle()
    assert [each.replaces for each in fleet.west.unread("bob")] == [sent.message_id]
    assert fleet.west.unread("carol") == []
    assert stages(alice, sent) == {"bob@west": "claimed", "carol@west": "retracted"}
    assert alice.panel(sent.message_id).unreachable == ("bob@west", "carol@west")


def test_a_letter_that_its_retraction_overtook_is_never_delivered(fleet):
    alice = fleet.east.channel("alice")
    sent = alice.message("bob@west", "Drop the table.")
    delayed = fleet.collect()
    alice.retract(sent.message_id)
    fleet.settle()
    fleet.west.restart()
    fleet.hand_over(delayed)
    fleet.settle()
    assert fleet.west.unread("bob") == []
    assert stages(alice, sent) == {"bob@west": "retracted"}


@pytest.mark.parametrize("corrections", [["At three."], ["At five.", "At four.", "At three."]])
def test_a_replacement_waits_for_what_it_replaces(fleet, corrections):
    alice = fleet.east.channel("alice")
    last = alice.message("bob@west", "At two.")
    assert fleet.collect()  # Lost.
    for body in corrections:
        last = alice.message("bob@west", body, replaces=last.message_id)
    fleet.settle()
    fleet.settle(60)
    assert [each.body for each in fleet.west.unread("bob")] == ["At three."]


@pytest.mark.parametrize("original", ["delivered", "in the spool", "lost"])
def test_a_replacement_that_is_retracted_in_the_spool_still_replaces(fleet, original):
    alice = fleet.east.channel("alice")
    first = alice.message("bob@west, carol@west", "At two.")
    if original == "delivered":
        fleet.settle()
    elif original == "lost":
        assert fleet.collect()
    alice.retract(alice.message("bob@west", "At three.", replaces=first.message_id).message_id)
    fleet.settle()
    fleet.settle(60)
    assert fleet.west.unread("bob") == []
    assert [each.body for each in fleet.west.unread("carol")] == ["At two."]
    assert stages(alice, first)["bob@west"] == "retracted"


@pytest.mark.parametrize("character", ["x", "\x01", "𝄞"])
def test_the_largest_letter_fits_a_default_server(fleet, character):
    body = character * (MAX_BODY_BYTES // len(character.encode()))
    fleet.east.channel("alice").message("bob@west", body)
    parcels = fleet.collect()
    assert max(len(data) for *_, data in parcels) <= 512 * 1024
    fleet.hand_over(parcels[1:])
    assert fleet.west.unread("bob") == []
    fleet.settle(60)
    assert [each.body for each in fleet.west.unread("bob")] == [body]


def test_a_repeat_is_dropped_even_after_retention(fleet):
    sent = fleet.east.channel("alice").message("bob@west", "Once.")
    parcels = fleet.collect()
    fleet.hand_over(parcels)
    fleet.west.mailbox("bob").claim(sent.message_id)
    fleet.hand_over(parcels)
    assert fleet.west.unread("bob") == []

    assert fleet.west.purge() == 1
    fleet.hand_over(parcels)
    assert fleet.west.unread("bob") == []


def test_retention_keeps_what_is_not_confirmed(fleet):
    fleet.east.channel("alice").message("bob@west", "Keep me.")
    assert fleet.east.purge() == 0
    fleet.settle()
    assert fleet.east.purge() == 1
    assert not list((fleet.east.root / "offices/west").glob("*/*.md"))


def test_a_retired_office_has_its_mail_returned(fleet):
    with pytest.raises(InvalidInput, match="online"):
        retire_office("west", root=fleet.east.root)
    fleet.fall_silent()
    fleet.east.channel("alice").message("bob@west", "Anybody?")
    assert fleet.collect()
    assert fleet.collect(60) == []  # Nothing is repeated to an office that is offline.

    retire_office("west", root=fleet.east.root)
    fleet.settle()
    assert "retired" in fleet.east.unread("alice")[0].body
    assert [each.office for each in link_status(fleet.east.root).spools] == ["north"]
    fleet.gossip()
    assert fleet.east.directory.get("bob@west").name == "bob@west"


def test_an_office_has_one_relay_and_a_name_of_its_own(fleet, tmp_path):
    with pytest.raises(InvalidInput, match="running"), Relay("east", root=fleet.east.root):
        pass
    with pytest.raises(InvalidInput, match="this machine"):
        Relay("local")
    fleet.time += 2
    pulse = fleet.east.relay.bulletins()["pulse"]
    with Relay("east", root=tmp_path / "second", clock=lambda: fleet.time) as second:
        second.hear("east", "pulse", pulse, is_fresh=False)
        fleet.time += 9  # For as long as a silent office counts as online.
        assert second.is_name_in_doubt
        with pytest.raises(InvalidInput, match="another name"):
            second.hear("east", "pulse", pulse, is_fresh=True)


def test_status_and_doctor_show_the_link_and_the_spool(fleet, cli):
    assert link_status() is None
    sent = fleet.east.channel("alice").message("bob@west", "Waiting.")
    fleet.east.stop()
    size = fleet.east.mailbox("alice").read(sent.message_id).size

    status = cli("status", "--root", fleet.east.root).stdout
    assert "bob@west\toffline" in status and "the relay is not running" in status
    assert f"1 in the spool, {size} bytes, the oldest " in status
    doctor = cli("doctor", "--root", fleet.east.root, status=1).stdout
    assert "FAIL\trelay" in doctor and "agentpost relay --server URL --office east" in doctor
    link = json.loads(cli("relay", "--status", "--json", "--root", fleet.east.root, status=1).stdout)
    assert [(each["office"], each["letters"]) for each in link["spools"]] == [("north", 0), ("west", 1)]

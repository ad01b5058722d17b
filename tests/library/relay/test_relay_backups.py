"""Offices that are copied or restored lose no mail, and get none twice."""

import json
import shutil
import zlib
from datetime import UTC, datetime, timedelta

import pytest

from agentpost import InvalidInput
from agentpost.relay import Relay, link_status, retire_office
from tests.library.offices import Fleet
from tests.library.permissions import delete_tree


@pytest.fixture
def fleet(tmp_path):
    with Fleet(tmp_path) as fleet:
        yield fleet


def back_up(office):
    office.stop()
    backup = shutil.copytree(office.root, office.root.with_suffix(".backup"))
    office.start()
    return backup


def restore(office, backup):
    office.stop()
    delete_tree(office.root)
    shutil.copytree(backup, office.root)
    office.start()


def catch_up(fleet):
    fleet.gossip()
    fleet.settle()
    fleet.settle(60)


def bodies(office, agent):
    return [each.body for each in office.unread(agent)]


def kinds(parcels):
    return {json.loads(line)[0] for *_, data in parcels for line in data.splitlines()}


def pulse_of(relay):
    relay.connected("the test")
    return relay.bulletins()["pulse"]


def test_a_copy_waits_and_exits_before_it_takes_any_mail(fleet):
    copied = back_up(fleet.west)
    with Relay("west", root=copied) as copy:
        copy.hear("west", "pulse", pulse_of(fleet.west.relay), is_fresh=False)
        assert copy.is_name_in_doubt
        with pytest.raises(InvalidInput, match="copy"):
            copy.hear("west", "pulse", pulse_of(fleet.west.relay), is_fresh=True)


def test_of_two_that_connect_at_once_only_the_later_exits(fleet):
    with Relay("west", root=back_up(fleet.west)) as copy:
        fleet.west.relay.hear("west", "pulse", pulse_of(copy), is_fresh=True)
        with pytest.raises(InvalidInput, match="copy"):
            copy.hear("west", "pulse", pulse_of(fleet.west.relay), is_fresh=True)


def test_the_letters_that_a_copy_took_reach_the_office_that_stays(fleet):
    with Relay("west", root=back_up(fleet.west)) as copy:
        catch_up(fleet)
        fleet.east.channel("alice").message("bob@west", "Taken by the copy.")
        for *_, data in fleet.collect():
            copy.receive("east", data)
        fleet.hand_over(("west", *parcel) for parcel in copy.outgoing())
    assert fleet.east.spooled("west") == []
    catch_up(fleet)
    assert bodies(fleet.west, "bob") == ["Taken by the copy."]


def test_a_restart_does_not_wait_but_a_cloned_disk_exits_and_then_does(fleet):
    pulse = pulse_of(fleet.west.relay)
    fleet.west.restart()
    fleet.west.relay.hear("west", "pulse", pulse, is_fresh=False)
    assert not fleet.west.relay.is_name_in_doubt
    fleet.west.relay.hear("west", "pulse", pulse, is_fresh=True)  # One may be late.
    fleet.time += 2
    with pytest.raises(InvalidInput, match="copy"):  # The earlier relay runs on, in the cloned machine.
        fleet.west.relay.hear("west", "pulse", pulse, is_fresh=True)
    fleet.west.restart()
    fleet.west.relay.hear("west", "pulse", pulse, is_fresh=False)
    assert fleet.west.relay.is_name_in_doubt


@pytest.mark.parametrize("mishap", [None, "the sender restarts", "parcels are lost", "a late confirmation"])
def test_a_restored_office_gets_its_later_mail_again(fleet, mishap):
    alice = fleet.east.channel("alice")
    alice.message("bob@west", "Claimed before.")
    alice.message("bob@west", "Unread before.")
    fleet.settle()
    assert fleet.west.mailbox("bob").claim_next()
    backup = back_up(fleet.west)
    catch_up(fleet)
    for body in "First after.", "Second after.":
        alice.message("bob@west, carol@west", body)
    fleet.hand_over(fleet.collect())
    late = fleet.collect()
    if mishap != "a late confirmation":
        fleet.hand_over(late)

    restore(fleet.west, backup)
    if mishap == "the sender restarts":
        fleet.east.restart()
    fleet.gossip()
    if mishap == "parcels are lost":
        assert fleet.collect()
    elif mishap == "a late confirmation":
        fleet.settle(0)
        fleet.hand_over(late)
    catch_up(fleet)
    assert bodies(fleet.west, "bob") == ["Unread before.", "First after.", "Second after."]
    assert bodies(fleet.west, "carol") == ["First after.", "Second after."]
    assert fleet.east.spooled("west") == fleet.east.unread("alice") == []


def test_trace_shows_a_lost_letter_in_the_spool_again(fleet):
    backup, alice = back_up(fleet.west), fleet.east.channel("alice")
    sent = alice.message("bob@west", "Later.")
    catch_up(fleet)
    restore(fleet.west, backup)
    fleet.gossip()
    fleet.hand_over(fleet.collect())
    fleet.hand_over(fleet.collect())
    assert "in the spool" in alice.trace(sent.message_id).recipients[0].reason


def test_a_restore_brings_back_nothing_that_was_retracted_or_replaced(fleet):
    alice = fleet.east.channel("alice")
    early = [alice.message("bob@west", "Early.") for _ in range(2)]
    fleet.settle()
    backup = back_up(fleet.west)
    later = [alice.message("bob@west", "Later.") for _ in range(2)]
    catch_up(fleet)
    for retracted, replaced in early, later:
        alice.retract(retracted.message_id)
        alice.message("bob@west", "Corrected.", replaces=replaced.message_id)
    fleet.settle()
    restore(fleet.west, backup)
    catch_up(fleet)
    assert bodies(fleet.west, "bob") == ["Corrected.", "Corrected."]


def test_a_replacement_that_reaches_a_restored_office_first_still_replaces(fleet):
    backup, alice = back_up(fleet.west), fleet.east.channel("alice")
    first = alice.message("bob@west, carol@west", "At two.")
    second = alice.message("bob@west", "At three.", replaces=first.message_id)
    catch_up(fleet)
    restore(fleet.west, backup)
    alice.message("bob@west", "At four.", replaces=second.message_id)
    fleet.settle()
    catch_up(fleet)
    assert (bodies(fleet.west, "bob"), bodies(fleet.west, "carol")) == (["At four."], ["At two."])
    assert fleet.east.unread("alice") == []


def test_a_lost_letter_comes_back_if_the_backup_lacks_its_recipient(fleet):
    backup = back_up(fleet.west)
    fleet.west.directory.register("newcomer")
    fleet.gossip()
    fleet.east.channel("alice").message("newcomer@west", "Welcome.")
    fleet.settle()
    restore(fleet.west, backup)
    catch_up(fleet)
    assert [each.kind for each in fleet.east.unread("alice")] == ["error"]


def test_a_plain_restart_sends_no_letter_again(fleet):
    alice = fleet.east.channel("alice")
    fleet.west.directory.remove("carol")
    alice.message("carol@west", "Returned.")
    alice.message("bob@west", "Purged.")
    retracted = alice.message("bob@west", "Retracted.")
    fleet.settle()
    alice.retract(retracted.message_id)
    fleet.settle()
    assert fleet.west.mailbox("bob").claim_next() and fleet.west.purge()
    alice.message("bob@west", "Unread.")
    fleet.settle(60)
    fleet.west.directory.register("carol")
    fleet.west.restart()
    fleet.gossip()
    while parcels := fleet.collect():
        assert "piece" not in kinds(parcels)
        fleet.hand_over(parcels)
    assert (bodies(fleet.west, "bob"), bodies(fleet.west, "carol")) == (["Unread."], [])


def test_an_office_that_takes_a_retired_name_gets_no_old_mail(fleet):
    empty = back_up(fleet.west)
    fleet.east.channel("alice").message("bob@west", "For the old west.")
    catch_up(fleet)
    fleet.fall_silent()
    retire_office("west", root=fleet.east.root)
    restore(fleet.west, empty)
    catch_up(fleet)
    assert bodies(fleet.west, "bob") == []


def test_an_office_of_release_2_0_is_asked_nothing_that_it_does_not_know(fleet):
    old_pulse = zlib.compress(json.dumps({"installation": "0123", "agents": {}}).encode())
    fleet.east.relay.hear("west", "pulse", old_pulse, is_fresh=True)
    sent = fleet.east.channel("alice").message("bob@west", "Hello.")
    assert kinds(fleet.collect()) == {"piece"}
    for item in ["confirmation", {"token": sent.token}], ["inquiry", {"tokens": [sent.token], "epoch": 0}]:
        fleet.east.relay.receive("west", json.dumps(item).encode())
    assert kinds(fleet.collect(60)) == {"clearance"}
    fleet.west.restart()  # It is upgraded, and has no record of what it purged before.
    catch_up(fleet)
    assert bodies(fleet.west, "bob") == []


@pytest.mark.parametrize("carol", ["is there", "was removed"])
def test_a_restored_sender_does_not_deliver_purged_mail_again(fleet, carol):
    if carol == "was removed":
        fleet.west.directory.remove("carol")
    alice = fleet.east.channel("alice")
    alice.message("bob@west, carol@west", "Purged.")
    backup = back_up(fleet.east)
    fleet.settle()
    assert fleet.west.mailbox("bob").claim_next()
    fleet.west.directory.register("carol")
    fleet.west.mailbox("carol").claim_next()
    assert fleet.west.purge() == 1
    fleet.settle(60)
    fleet.west.restart()

    restore(fleet.east, backup)
    alice.message("bob@west", "New.")
    catch_up(fleet)
    assert (bodies(fleet.west, "bob"), bodies(fleet.west, "carol")) == (["New."], [])
    assert [each.sender for each in fleet.east.unread("alice")] == ["carol@west"] * (carol == "was removed")
    assert fleet.east.spooled("west") == []


@pytest.mark.parametrize("original", ["delivered", "in the spool"])
def test_a_replacement_that_expires_in_the_spool_still_replaces(fleet, original):
    alice = fleet.east.channel("alice")
    first = alice.message("bob@west, carol@west", "At two.")
    if original == "delivered":
        fleet.settle()
    fleet.east.stop()
    expires = datetime.now(UTC) + timedelta(seconds=0.5)
    second = alice.message("bob@west", "At three.", replaces=first.message_id, expires=expires)
    while datetime.now(UTC) <= expires:
        link_status(fleet.east.root)
    fleet.east.purge()
    fleet.east.start()
    catch_up(fleet)
    assert (bodies(fleet.west, "bob"), bodies(fleet.west, "carol")) == ([], ["At two."])
    assert alice.trace(second.message_id).recipients[0].state == "expired"

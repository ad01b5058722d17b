"""Two offices and one server."""

import random
import shutil
import signal
import subprocess

import pytest

from agentpost import MAX_BODY_BYTES, AgentRuntime
from agentpost.relay import link_status
from tests.e2e.relay.rig import Office, acquaint, until


@pytest.fixture
def server(rig):
    return rig.server()


@pytest.fixture
def offices(rig, server):
    east, west = rig.office("east", "alice", [server]), rig.office("west", "bob", [server])
    acquaint(east, west)
    return east, west


def bodies(office, agent):
    mailbox = office.mailbox(agent)
    return [mailbox.read(each.message_id).body for each in mailbox.list()]


def test_a_conversation_through_the_command_line(offices, cli):
    east, west = offices
    west.directory.register("bob", summary="Tunes Postgres")
    with AgentRuntime("bob", root=west.root) as bob:
        until(lambda: "bob@west" in cli("agents-find", "postgres", "--root", east.root, status=None).stdout)
        cli("question", "bob@west", "Which index?", "--from", "alice", "--root", east.root)
        (question,) = bob.get(60)
        bob.channel.reply(question.message_id, "The partial one.")
    assert east.channel("alice").wait(question.message_id, 60).answer.body == "The partial one."
    until(lambda: east.channel("alice").trace(question.message_id).recipients[0].claimed)
    # A relay that was held up for some seconds connects anew, so no earlier event implies these.
    until(lambda: "\n@west\tonline" in cli("status", "--root", east.root).stdout)
    until(
        lambda: "ok\trelay\tthe relay is connected" in cli("doctor", "--root", east.root, status=None).stdout
    )


def test_a_letter_at_the_size_limit_passes_a_default_server(offices):
    east, west = offices
    # Random letters would now and then spell a label such as `pw=`, which the secret filter refuses.
    signs = [chr(code) for code in range(1, 128) if not chr(code).isalpha()]
    body = "".join(random.Random(1).choices(signs, k=MAX_BODY_BYTES))
    east.channel("alice").message("bob@west", body)
    assert until(lambda: bodies(west, "bob")) == [body]


def test_mail_is_kept_while_the_far_office_and_the_broker_are_down(offices, server):
    east, west = offices
    with AgentRuntime("bob", root=west.root):
        until(lambda: east.directory.presence("bob@west").is_live)
        west.kill()
        until(lambda: not east.directory.presence("bob@west").is_live)
    east.channel("alice").message("bob@west", "While you were out.")
    until(lambda: server.ask("STREAM.INFO.AGENTPOST").get("state", {}).get("messages"))

    server.kill()
    server.wipe()
    until(lambda: not link_status(east.root).is_connected)
    east.channel("alice").message("bob@west", "While it was down.")
    assert east.spooled() == 2

    server.start()
    west.start()
    until(lambda: not east.spooled())
    assert bodies(west, "bob") == ["While you were out.", "While it was down."]


def test_a_full_broker_drains_when_the_far_office_returns(rig):
    server = rig.server(jetstream="jetstream { store_dir: store, max_file_store: 3MB }")
    east, west = rig.office("east", "alice", [server]), rig.office("west", "bob", [server])
    acquaint(east, west)
    west.kill()
    sent = [f"{number} " * 500_000 for number in range(6)]
    for body in sent:
        east.channel("alice").message("bob@west", body)
    until(lambda: east.has_said("its store is full"))
    west.start()
    until(lambda: not east.spooled())
    assert sorted(bodies(west, "bob")) == sent


def test_what_is_deleted_under_a_running_relay_is_made_again(offices, server):
    east, west = offices
    for what in "CONSUMER.DELETE.AGENTPOST.west", "STREAM.DELETE.AGENTPOST", "STREAM.DELETE.KV_agentpost":
        until(lambda what=what: server.ask(what).get("success"))
        east.channel("alice").message("bob@west", what)
        until(lambda what=what: what in bodies(west, "bob"))
    west.directory.register("newcomer")
    until(lambda: "newcomer@west" in [each.name for each in east.channel("alice").identities()])


def test_a_second_office_of_the_same_name_is_turned_away(rig, server, offices):
    _, west = offices
    namesake = rig.office("west", "mallory", [server])
    assert namesake.process.wait(60) == 1
    assert namesake.has_said("Another running office is called west")
    assert west.is_running


def test_a_copy_of_a_running_office_is_turned_away(rig, server, offices, cli):
    east, west = offices
    root = west.root.with_name("copy")
    subprocess.run(["cp", "-a", west.root, root])  # It complains of temporary files that vanish.
    copy = Office(root, "west", [], ["--server", server.url], {})
    rig.callback(copy.kill)
    sent = []
    while copy.is_running and len(sent) < 2000:
        sent.append(f"Letter {len(sent)}.")
        east.channel("alice").message("bob@west", sent[-1])
        until(lambda: not east.spooled())
    assert copy.process.wait(60) == 1 and copy.has_said("a copy of the other")
    assert (bodies(west, "bob"), bodies(copy, "bob")) == (sent, [])
    assert "FAIL\trelay" in cli("doctor", "--root", root, status=1).stdout


def test_an_office_that_is_restored_from_a_backup_gets_its_later_mail_again(offices):
    east, west = offices
    west.kill()
    backup = west.root.with_name("backup")
    subprocess.run(["cp", "-a", west.root, backup], check=True)
    west.start()
    east.channel("alice").message("bob@west", "After the backup.")
    until(lambda: not east.spooled())
    west.kill()
    shutil.rmtree(west.root)
    backup.rename(west.root)
    west.start()
    assert until(lambda: bodies(west, "bob")) == ["After the backup."]


def test_a_signal_stops_the_relay_cleanly(offices):
    for office, number in zip(offices, (signal.SIGTERM, signal.SIGINT), strict=True):
        office.process.send_signal(number)
        assert office.process.wait(60) == 0
        assert not link_status(office.root).is_running


def test_a_server_without_jetstream_is_named_as_the_cause(rig):
    east = rig.office("east", "alice", [rig.server(jetstream="")])
    until(lambda: east.has_said("--jetstream"))

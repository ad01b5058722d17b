"""Two offices on a real NATS server, of which one is upgraded while both relays run."""

from pathlib import Path

import pytest

from tests.e2e.relay.rig import Rig
from tests.e2e.upgrade.support import bodies, has_advised, send, soon, stops_clearly


@pytest.fixture
def server(tmp_path):
    with Rig(tmp_path) as rig:
        yield rig.server()


def test_mail_crosses_both_ways_before_during_and_after_the_upgrade(upgrade, today, server, start, tmp_path):
    peer, west = upgrade.original, tmp_path / "west"

    def relay(release, office, *root):
        return start(release, *root, "relay", "--server", server.url, "--office", office)

    def write_to_alice(body):
        peer.run("--root", west, "message", "alice@east", body, "--from", "carol")

    peer.run("--root", west, "profile-register", "carol")
    east_relay, west_relay = relay(upgrade.before, "east"), relay(peer, "west", "--root", west)
    soon(lambda: "carol@west" in upgrade.before.run("identities").stdout)
    soon(lambda: "alice@east" in peer.run("--root", west, "identities").stdout)
    send(upgrade.before, "carol@west", "before")
    soon(lambda: bodies(peer, "carol", root=west))

    upgrade.happen()
    write_to_alice("during")
    send(upgrade.after, "carol@west", "during")
    soon(lambda: has_advised(east_relay))
    if peer is today:
        assert stops_clearly(east_relay) and not east_relay.has_said("Traceback")
    else:  # The relay of 2.0.0 runs on, and would send the letter without its file.
        Path("plan.md").write_text("The plan.")
        with_file = ("message", "carol@west", "See.", "--attach", "plan.md", "--from", "alice")
        assert "Restart" in upgrade.after.run(*with_file, status=1).stderr
        east_relay.process.terminate()
        east_relay.process.wait()

    relay(upgrade.after, "east")
    write_to_alice("after")
    question = send(upgrade.after, "carol@west", "after", kind="question")
    soon(lambda: len(bodies(peer, "carol", root=west)) == 3)
    peer.run("--root", west, "reply", question, "answer", "--from", "carol")
    soon(lambda: len(bodies(upgrade.after, "alice")) == 3)

    assert sorted(bodies(upgrade.after, "alice")) == ["after", "answer", "during"]
    assert bodies(peer, "carol", root=west) == ["before", "during"]
    assert west_relay.is_running and not west_relay.has_said("Traceback")

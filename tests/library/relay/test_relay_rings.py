"""A ring for a letter in another office outlives a stop of this office's relay."""

from tests.library.offices import Fleet


def test_a_ring_waits_for_the_relay_and_goes_once(tmp_path):
    with Fleet(tmp_path) as fleet:
        alice = fleet.east.channel("alice")
        sent = alice.message("bob@west", "Look.", notify="silent")
        fleet.settle()
        fleet.east.stop()
        alice.notify("bob@west", sent.message_id)
        for _ in range(2):
            fleet.east.restart()
            fleet.settle()
            assert (fleet.west.root / "agents/bob/received.log").read_text().count(f"!{sent.token}") == 1

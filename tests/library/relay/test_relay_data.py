"""Data, progress notes and traces cross between offices."""

from tests.library.offices import Fleet

PARENT = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"


def test_data_a_note_and_a_trace_cross(tmp_path, monkeypatch):
    monkeypatch.setenv("TRACEPARENT", PARENT)
    with Fleet(tmp_path) as fleet:
        alice = fleet.east.channel("alice")
        asked = alice.question("bob@west", data={"n": 1}).message_id
        fleet.settle()
        (letter,) = fleet.west.unread("bob")
        assert (letter.body, letter.data, letter.traceparent) == ("", {"n": 1}, PARENT)
        fleet.west.channel("bob").reply(asked, "Fetched.", progress=True)
        fleet.settle()
        panel = alice.panel(asked)
        assert (panel.pending, panel.progress["bob@west"].body) == (("bob@west",), "Fetched.")
        assert not fleet.east.unread("alice")
        assert fleet.west.spooled("east") == []

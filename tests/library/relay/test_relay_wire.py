"""Whatever the wire loses, repeats or makes up, no letter is lost or doubled and no check is skipped."""

import json
import shutil
import tempfile
import zlib
from pathlib import Path
from unittest.mock import ANY

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentpost import Mailbox
from agentpost.relay import Relay, link_status, retire_office
from tests.library.offices import Fleet

HEADERS = {
    "Message-ID": "<T1@agentpost.local>",
    "Date": "2026-01-01T00:00:00Z",
    "From": "alice@east",
    "To": "bob@west",
}
CONFIRMED = {"token": "T1", "unknown": [], "refusal": "", "holders": ["bob"], "run": ANY}


@pytest.fixture
def fleet(tmp_path):
    with Fleet(tmp_path) as fleet:
        yield fleet


def line(kind, **fields):
    return json.dumps([kind, fields]).encode() + b"\n"


def piece(headers=(), body="Hello.", token="T1", epoch=0):
    text = "".join(f"{name}: {value}\n" for name, value in (HEADERS | dict(headers)).items())
    return line("piece", token=token, index=0, count=1, text=f"{text}\n{body}", epoch=epoch)


def answer_to(fleet, data):
    fleet.west.relay.receive("east", data)
    return [
        json.loads(each)[1]
        for parcel in fleet.west.relay.outgoing()
        if parcel.office == "east"
        for each in parcel.data.splitlines()
    ]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (piece({"From": "carol"}), "sender is not in east"),
        (piece({"From": "nina@north"}), "sender is not in east"),
        (piece({"From": "../alice@east"}), "From header"),
        (piece({"To": "bob"}), "with its office"),
        (piece({"To": "bob@west, bob@west"}), "named once"),
        (piece({"To": "nina@north"}), "nobody in west"),
        (piece({"To": ", ".join(f"a{n}@west" for n in range(1001))}), "1,000 recipients"),
        (piece({"In-Reply-To": "../../x"}), "In-Reply-To header"),
        (piece({"Subject": "x" * 501}), "subject"),
        (piece({"X-Agent-Metadata": json.dumps({str(n): "" for n in range(21)})}), "metadata"),
        (piece(token="T2"), "Message-ID"),
        (piece({"Message-ID": "<T-back-1@agentpost.local>"}, token="T-back-1"), "returned mail"),
        (piece(body=" "), "blank"),
        (piece(body="\ud800"), "UTF-8"),
        (piece(body="ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"), "body"),
        (line("piece", token="T1", index=0, count=10**6, text="x"), "larger than any letter"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_letter_is_refused_with_its_cause(fleet, data, cause):
    (confirmation,) = answer_to(fleet, data)
    assert cause in confirmation["refusal"]
    assert fleet.west.unread("bob") == []


def test_a_letter_cannot_vouch_for_itself(fleet):
    claims = {
        "Date": "2999-01-01T00:00:00Z",
        "X-Agent-Verified": "token",
        "X-Agent-Notify": "immediate",
        "X-Agent-Kind": "task",
        "X-Agent-Attachments": '["/etc/hostname"]',
    }
    answer_to(fleet, piece(claims))
    (letter,) = fleet.west.unread("bob")
    assert (letter.verified, letter.capped, letter.kind, letter.attachments) == (
        "none",
        ("bob",),
        "letter",
        (),
    )
    assert letter.date.year < 2999


def test_an_office_cannot_touch_what_is_not_its_own(fleet):
    local = fleet.west.channel("carol").message("bob", "Mine.")
    spooled = fleet.west.channel("carol").message("nina@north", "For north.")
    marks = {"retracts": local.message_id, "replaced": local.token}
    retraction = {"Supersedes": local.message_id, "X-Agent-Metadata": json.dumps(marks)}
    (confirmation,) = answer_to(fleet, piece({"Message-ID": local.message_id}, token=local.token))
    assert "has its id" in confirmation["refusal"]
    answer_to(fleet, piece(retraction) + line("confirmation", token=spooled.token))
    assert [each.body for each in fleet.west.unread("bob")] == ["Mine."]
    assert fleet.west.spooled("north") == [spooled.token]


def test_a_reply_from_a_slow_clock_still_follows_its_original(fleet):
    asked = fleet.west.channel("bob").question("alice@east", "When?")
    answer_to(fleet, piece({"In-Reply-To": asked.message_id, "References": asked.message_id}, "Long ago."))
    assert [each.body for each in fleet.west.mailbox("bob").thread(asked.message_id)] == [
        "When?",
        "Long ago.",
    ]


def test_a_slow_office_is_not_sent_its_backlog_twice(fleet):
    for _ in range(100):
        fleet.east.channel("alice").message("bob@west", "One of many.")
    parcels = fleet.collect()
    assert len(parcels) == 4
    for parcel in parcels:
        fleet.hand_over([parcel])
        confirmations = fleet.collect(3)
        assert [origin for origin, *_ in confirmations] == ["west"]
        fleet.hand_over(confirmations)
    assert fleet.east.spooled("west") == []


def test_a_refusal_comes_back_as_an_error(fleet):
    sent = fleet.west.channel("bob").message("alice@east", "Hello.")
    answer_to(fleet, line("confirmation", token=sent.token, refusal="No room."))
    assert "east refused it: No room." in fleet.west.unread("bob")[0].body
    assert fleet.west.spooled("east") == []


def test_a_damaged_profile_holds_its_mail_and_no_other(fleet):
    profile = fleet.west.root / "agents/bob/profile.toml"
    sound = profile.read_bytes()
    profile.write_text("private = tru")
    for name in "bob", "carol":
        fleet.east.channel("alice").message(f"{name}@west", "Hello.")
    fleet.settle()
    assert len(fleet.east.spooled("west")) == len(fleet.west.unread("carol")) == 1
    profile.write_bytes(sound)
    fleet.settle(60)
    assert len(fleet.west.unread("bob")) == 1


def test_damaged_groups_hold_a_letter_and_their_path_stays_here(fleet):
    groups = fleet.west.root / "groups.toml"
    groups.write_text("council = [")
    fleet.east.channel("alice").question("bob@west", "May I interrupt?")
    fleet.settle()
    assert fleet.east.unread("alice") == []
    groups.unlink()
    fleet.settle(60)
    assert len(fleet.west.unread("bob")) == 1


def traces(office, *receipts):
    """Return the relay's files that name any of these letters."""
    paths = [path for path in (office.root / "offices").rglob("*") if path.is_file()]
    texts = {path: path.name + path.read_text(errors="replace") for path in paths}
    return [path for path, text in texts.items() if any(each.token in text for each in receipts)]


def read_and_purge(fleet):
    assert fleet.west.mailbox("bob").claim_next()
    assert fleet.west.purge() == 1


def test_nothing_is_left_of_purged_letters(fleet):
    alice = fleet.east.channel("alice")
    read, retracted = alice.message("bob@west", "Read."), alice.message("bob@west", "Retracted.")
    kept = alice.message("erin, carol@west", "Unread here.")
    alice.retract(retracted.message_id)
    fleet.settle()
    fleet.west.mailbox("bob").claim(read.message_id)
    fleet.west.mailbox("carol").claim(kept.message_id)
    fleet.settle()
    assert (fleet.east.purge(), fleet.west.purge()) == (3, 2)
    fleet.settle(60)
    assert traces(fleet.east, read, retracted) == traces(fleet.west, read, retracted, kept) == []

    assert alice.trace(kept.message_id).recipients[1].claimed
    alice.message("bob@west", "Later.")
    fleet.settle()
    assert [each.body for each in fleet.west.unread("bob")] == ["Later."]


def test_nothing_is_left_of_purged_letters_to_a_retired_office(fleet):
    fleet.fall_silent()
    retire_office("west", root=fleet.east.root)
    sent = fleet.east.channel("alice").message("bob@west", "Anybody?")
    fleet.settle()
    error = fleet.east.mailbox("alice").claim_next()
    assert fleet.east.purge() == 2
    fleet.settle(60)
    assert traces(fleet.east, sent, error) == []


def test_a_purged_letter_is_remembered_while_its_office_may_send_it(fleet):
    sent = fleet.east.channel("alice").message("bob@west", "Once.")
    fleet.hand_over(fleet.collect())
    read_and_purge(fleet)
    for _ in range(3):
        for origin, destination, data in fleet.collect(60):
            kept = [each for each in data.splitlines() if json.loads(each)[0] != "confirmation"]
            fleet.hand_over([(origin, destination, b"\n".join(kept))])
    assert fleet.east.spooled("west") == [sent.token] and fleet.west.unread("bob") == []


def test_a_repeat_is_dropped_when_only_a_digest_of_its_letter_is_left(fleet):
    sent = fleet.east.channel("alice").message("bob@west", "Once.")
    delayed = fleet.collect()
    fleet.hand_over(delayed)
    read_and_purge(fleet)
    fleet.settle(60)
    assert traces(fleet.west, sent) == []
    fleet.west.restart()
    fleet.hand_over(delayed)
    fleet.settle(60)
    assert fleet.west.unread("bob") == []


def test_a_letter_that_is_ignored_for_its_epoch_comes_again(fleet):
    fleet.west.stop()
    (fleet.west.root / "offices/east/epoch.in").write_text("7\n")
    fleet.west.start()
    fleet.east.channel("alice").message("bob@west", "Once.")
    fleet.settle()
    assert [each.body for each in fleet.west.unread("bob")] == ["Once."]


def test_a_clearance_names_nothing_but_ids(fleet):
    fleet.east.channel("alice").message("bob@west", "Once.")
    fleet.settle()
    read_and_purge(fleet)
    answer_to(fleet, line("clearance", tokens=["../names"], epoch=1))
    answer_to(fleet, line("clearance", tokens=[], epoch=10**100))
    assert fleet.west.channel("bob").resolve("erin@east") == ("erin@east",)
    assert answer_to(fleet, piece()) == [CONFIRMED]


def test_the_frozen_office_keeps_its_epochs_and_closed_letters(root):
    shutil.copytree(Path(__file__).parents[1] / "formats/1", root)

    def from_west(token, epoch):
        headers = {"Message-ID": f"<{token}@agentpost.local>", "From": "bob@west"}
        return piece(headers | {"To": "alice@east, erin@east"}, token, token, epoch)

    with Relay("east") as relay:
        relay.receive("west", from_west("01MBATCKS0CXSQ6M3T8V2W4Y5Z", 2))
        relay.receive("west", from_west("Stale", 1) + from_west("Fresh", 2))
        items = [json.loads(each) for parcel in relay.outgoing() for each in parcel.data.splitlines()]
    assert [fields["epoch"] for kind, fields in items if kind == "piece"] == [3]
    assert [fields["unknown"] for kind, fields in items if kind == "confirmation"] == [["erin"], []]
    assert [each.token for each in Mailbox("alice").list() if each.date.year == 2026] == ["Fresh"]


def test_junk_makes_no_office_known(fleet):
    # NATS answers a request on any subject that the client names, and so under any office's name.
    fleet.west.relay.receive("phantom", b'{"stream": "AGENTPOST", "seq": 7}')
    fleet.settle()
    assert [each.office for each in link_status(fleet.west.root).spools] == ["east", "north"]


def test_a_bad_bulletin_changes_nothing(fleet):
    before = fleet.west.channel("bob").identities()
    for topic, content in [
        ("pulse", {"installation": "", "agents": {"../x": {}}}),
        ("pulse", {"installation": "", "agents": {"x": {"adapter": "a\nb"}}}),
        ("pulse", {"installation": "", "agents": {f"a{n}": {} for n in range(10_001)}}),
        ("profiles", {"profiles": [{"name": "nina@north"}]}),
        ("profiles", {"profiles": [{"name": "x", "summary": "x" * 10**5}]}),
    ]:
        fleet.west.relay.hear("east", topic, zlib.compress(json.dumps(content).encode()), is_fresh=True)
    fleet.west.relay.hear("..", "pulse", b"", is_fresh=True)
    assert fleet.west.channel("bob").identities() == before


_VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=8) | st.sampled_from(["T1", "bob", "idle", "claimed", 0, 1]),
    lambda inner: st.lists(inner, max_size=2),
    max_leaves=3,
)
_FIELDS = ["token", "index", "count", "text", "unknown", "refusal", "name", "event", "time", "notify"]
_FIELDS += ["known", "holders", "run", "held", "lost"]
_JUNK = st.binary(max_size=40) | st.builds(
    lambda kind, fields: line(kind, **fields),
    st.sampled_from(["piece", "confirmation", "report", "ring", "audit", "auditresult", "recall", "other"]),
    st.fixed_dictionaries(dict.fromkeys(_FIELDS, _VALUES) | {"token": st.just("T9")}),
)


@settings(max_examples=100)
@given(junk=_JUNK)
def test_junk_stops_nothing_behind_it(fleet, junk):
    fleet.west.relay.hear("east", "profiles", zlib.compress(junk), is_fresh=True)
    assert answer_to(fleet, junk + b"\n" + piece())[-1] == CONFIRMED
    assert len(fleet.west.unread("bob")) == 1


_STEPS = ["send", "carry", "lose", "repeat", "delay", "claim", "purge", "restart east", "restart west"]


@settings(max_examples=20)
@given(steps=st.lists(st.sampled_from(_STEPS), min_size=10, max_size=30))
def test_each_letter_arrives_exactly_once(steps):
    with tempfile.TemporaryDirectory() as folder, Fleet(Path(folder)) as fleet:
        sent, claimed, delayed = [], [], []
        for step in ["send", *steps]:
            if step == "send":
                sent.append(fleet.east.channel("alice").message("bob@west", "Once.").message_id)
            elif step == "claim":
                claimed += filter(None, [fleet.west.mailbox("bob").claim_next()])
            elif step == "purge":
                claimed += iter(fleet.west.mailbox("bob").claim_next, None)
                fleet.west.purge(), fleet.east.purge()
                fleet.time += 60
            elif step.startswith("restart"):
                fleet.offices[step.split()[1]].restart()
            elif step == "delay":
                delayed += fleet.collect(3)
            else:
                fleet.hand_over(fleet.collect(3) * {"carry": 1, "lose": 0, "repeat": 2}[step])
        fleet.settle(60)
        fleet.hand_over(reversed(delayed))
        assert sorted(each.message_id for each in claimed + fleet.west.unread("bob")) == sent
        assert fleet.east.spooled("west") == fleet.east.unread("alice") == []


def test_a_purge_keeps_the_order_of_what_is_still_spooled(fleet):
    alice = fleet.east.channel("alice")
    alice.message("bob@west", "Old.")
    fleet.settle()
    assert fleet.east.purge() == 1
    fleet.east.stop()
    alice.question("bob@west", "First?")
    alice.message("bob@west", "Second.")
    fleet.east.start()
    fleet.gossip()
    fleet.settle()
    assert [each.body for each in fleet.west.unread("bob")] == ["Old.", "First?", "Second."]


def test_reports_that_the_broker_lost_are_asked_for_again(fleet):
    alice = fleet.east.channel("alice")
    purged, released = (alice.message("bob@west, carol@west", "Hello.") for _ in range(2))
    fleet.settle()
    bob, carol = fleet.west.mailbox("bob"), fleet.west.mailbox("carol")
    bob.claim(purged.message_id), bob.claim(released.message_id), carol.claim(purged.message_id)
    bob.release(released.message_id), carol.claim(released.message_id)
    assert fleet.collect() and not fleet.collect()  # Lost.
    assert fleet.west.purge() == 1
    fleet.east.relay.connected("a broker that has lost its data")
    fleet.settle()
    stages = [[each.state for each in alice.trace(sent.message_id).recipients] for sent in (purged, released)]
    assert stages == [["claimed", "claimed"], ["queued", "claimed"]]


def test_an_office_is_told_nothing_of_letters_that_are_not_its_own(fleet):
    local = fleet.west.channel("carol").message("bob", "Mine.")
    fleet.west.mailbox("bob").claim(local.message_id)
    assert answer_to(fleet, line("recall", name="bob", known={local.token: 0})) == []


def test_the_mark_of_an_automatic_letter_crosses_and_returned_mail_has_one(fleet):
    answer_to(fleet, piece({"Auto-Submitted": "auto-replied"}))
    assert fleet.west.unread("bob")[0].auto_submitted == "auto-replied"
    fleet.west.directory.remove("carol")
    fleet.east.channel("alice").message("carol@west", "There?")
    fleet.settle()
    assert fleet.east.unread("alice")[0].auto_submitted == "auto-generated"

"""Files cross the relay with their letter, or the letter comes back."""

import json
import zlib
from pathlib import Path
from random import Random

import pytest

from agentpost import PostOffice
from tests.library.mail.test_attached_files import SECRET, stored, write
from tests.library.offices import Fleet

LARGE = Random(1).randbytes(4_000_000)


@pytest.fixture
def fleet(tmp_path):
    with Fleet(tmp_path) as fleet:
        yield fleet


def send(fleet, *contents):
    paths = [write(f"{number}/chart.png", content) for number, content in enumerate(contents)]
    return fleet.east.channel("alice").message("bob@west", "See this.", attachments=paths)


def received(fleet):
    return [[Path(path).read_bytes() for path in each.attachments] for each in fleet.west.unread("bob")]


def test_files_cross_a_stretch_at_a_time_without_local_paths(fleet):
    send(fleet, LARGE, b"", b"small")
    send(fleet, b"second")
    while parcels := fleet.collect(0.01):
        assert sum(len(data) for *_, data in parcels) < 2_100_000
        assert not any(str(Path.cwd()).encode() in data or b"/files/" in data for *_, data in parcels)
        fleet.hand_over(parcels)
    assert received(fleet) == [[LARGE, b"", b"small"], [b"second"]]
    assert fleet.west.unread("bob")[0].files[0].source == "east:chart.png"
    assert fleet.east.spooled("west") == []
    assert not list(fleet.west.root.glob("offices/east/incoming/*"))


def test_files_survive_loss_repeats_and_restarts(fleet):
    send(fleet, LARGE)
    send(fleet, b"second")
    random = Random(2)
    for number in range(300):
        fleet.hand_over([each for each in fleet.collect(5) for _ in range(random.choice([0, 1, 1, 1, 2]))])
        if number in (4, 9):
            (fleet.west if number == 4 else fleet.east).restart()
        if not fleet.east.spooled("west"):
            break
    assert sorted(received(fleet)) == sorted([[LARGE], [b"second"]])


def test_a_torn_download_is_fetched_again(fleet):
    send(fleet, LARGE)
    for _ in range(3):
        fleet.hand_over(fleet.collect(0.01))
    (partial,) = fleet.west.root.glob("offices/east/incoming/*/0")
    partial.write_bytes(bytes(1000))
    fleet.settle()
    assert received(fleet) == [[LARGE]]


@pytest.mark.parametrize("lines", [0, 400_000])
def test_the_far_office_screens_a_text_file(fleet, lines):
    PostOffice(fleet.east.root).configure(secret_filter=False)
    send(fleet, b"small", b"Fine.\n" * lines + SECRET.encode())
    fleet.settle()
    assert "attachment chart.png looks like a secret" in fleet.east.unread("alice")[0].body
    assert not received(fleet)
    assert not stored(fleet.west.root)


@pytest.mark.parametrize("damage", [b"", b"SMALL"])
def test_a_damaged_copy_brings_the_letter_back(fleet, damage):
    copy = Path(fleet.east.mailbox("alice").read(send(fleet, b"small").message_id).attachments[0])
    copy.chmod(0o600)
    copy.write_bytes(damage)
    fleet.settle()
    assert "attachment" in fleet.east.unread("alice")[0].body
    assert not received(fleet)


def test_a_letter_with_files_comes_back_from_a_2_0_office(fleet):
    pulse = zlib.compress(json.dumps({"installation": "old", "agents": {}}).encode())
    fleet.east.relay.hear("west", "pulse", pulse, is_fresh=True)
    send(fleet, b"small")
    lines = [line for *_, data in fleet.collect() + fleet.collect() for line in data.splitlines()]
    assert "piece" not in [
        json.loads(line)[0] for line in lines
    ]  # 2.0.0 would deliver one without its files.
    assert "west runs AgentPost 2.0, which takes no files" in fleet.east.unread("alice")[0].body
    assert fleet.east.spooled("west") == []


def test_a_name_from_the_wire_stays_in_its_folder(fleet):
    send(fleet, b"small")
    fleet.hand_over(
        [(*route, data.replace(b'[\\"chart.png', b'[\\"x/..')) for *route, data in fleet.collect()]
    )
    fleet.settle()
    assert "malformed" in fleet.east.unread("alice")[0].body
    assert not received(fleet)

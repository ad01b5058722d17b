"""A large office keeps its parsed profiles, and looks at absent agents in turn. Nothing may go unseen."""

import os
import subprocess
import sys
import threading

import pytest

from agentpost import AgentRuntime, Change, Directory, PostOffice

_ASK = """
import sys, agentpost
directory = agentpost.Directory(sys.argv[1])
try:
    print(eval(sys.argv[2]))
except agentpost.AgentPostError as error:
    print(error.code)
"""


@pytest.fixture
def crowd(root, tmp_path):
    directory = Directory(root)
    for number in range(120):
        folder = tmp_path / "projects" / str(number)
        directory.register(f"agent-{number}", roles=[f"keeper {number}"], project_roots=[folder])
        os.utime(root / f"agents/agent-{number}/profile.toml", (1e9, 1e9))
    (tmp_path / "projects").mkdir()
    return directory


def afresh(root, expression):
    command = [sys.executable, "-c", _ASK, str(root), expression]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def test_a_new_process_sees_every_change_to_a_profile(crowd, root):
    assert afresh(root, "directory.resolve('keeper 7')") == "('agent-7',)"
    assert (root / ".profiles.parsed").exists()
    profile = root / "agents/agent-7/profile.toml"
    profile.write_text(profile.read_text().replace("keeper 7", "warden 7"))
    assert afresh(root, "directory.resolve('keeper 7')") == "unknown_recipient"
    assert afresh(root, "directory.resolve('warden 7')") == "('agent-7',)"
    crowd.register("other", roles=["warden 7"])
    assert afresh(root, "directory.resolve('warden 7')") == "ambiguous_address"


def test_a_torn_copy_of_the_profiles_is_not_used(crowd, root):
    afresh(root, "directory.resolve('keeper 7')")
    saved = root / ".profiles.parsed"
    saved.write_bytes(saved.read_bytes()[:500])
    assert afresh(root, "directory.resolve('keeper 7')") == "('agent-7',)"


def test_a_copy_of_the_profiles_with_a_hole_is_not_used(crowd, root):
    afresh(root, "directory.resolve('keeper 7')")
    saved = root / ".profiles.parsed"
    saved.write_bytes(saved.read_bytes().replace(b"keeper 7", bytes(8)))
    assert afresh(root, "directory.resolve('keeper 7')") == "('agent-7',)"


def test_every_process_warns_of_the_damaged_profile_that_hides_a_label(crowd, root):
    profile = root / "agents/agent-7/profile.toml"
    profile.write_text(profile.read_text() + "[")
    os.utime(profile, (1e9, 1e9))
    command = [sys.executable, "-c", _ASK, str(root), "directory.resolve('keeper 7')"]
    for _ in range(2):
        assert (
            "agent-7 is known by its name only"
            in subprocess.run(command, capture_output=True, text=True).stderr
        )


def test_a_project_root_that_becomes_a_link_is_followed(crowd, root, tmp_path):
    real = (tmp_path / "moved").resolve()
    real.mkdir()
    who = f"directory.identify({str(real)!r}).name"
    assert afresh(root, who) == "unknown_sender"
    (tmp_path / "projects/7").symlink_to(real)
    assert afresh(root, who) == "agent-7"


def test_the_feed_shows_an_absent_agent_that_comes_and_goes(crowd, root):
    stop = threading.Event()
    events = (each for each in PostOffice(root).events(stop=stop) if each.change is Change.PRESENCE)
    with AgentRuntime("agent-99", root=root):
        came = next(events)
    went = next(each for each in events if not each.presence.is_live)
    stop.set()
    assert [(each.agent, each.presence.is_live) for each in (came, went)] == [
        ("agent-99", True),
        ("agent-99", False),
    ]

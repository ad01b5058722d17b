"""With only host sessions connected, a silent owner's task is still reopened, and its opener told."""

from contextlib import closing

import pytest

from agentpost import OfficeBoard, TaskBoard, blocking_locks
from agentpost.hosting import HostSession, Watcher


@pytest.fixture
def abandoned(directory, root, eventually):
    """Alice has claimed Bob's task, and died."""
    task = TaskBoard("alice").claim(TaskBoard("bob").open("Port it", areas=["src"]).id)
    (root / "config.toml").write_text("format = 1\nstale_after_seconds = 1\n")
    eventually(lambda: not blocking_locks("src"))
    return task.id


@pytest.fixture
def session(abandoned):
    session = HostSession("my-host", "one")
    session.join("bob", ".")
    session.begin_turn()
    return session


def test_a_watcher_sweeps(abandoned, session, eventually):
    session.set_working(False)
    with closing(Watcher("my-host", "watcher")) as watcher:
        watcher.start()
        eventually(lambda: watcher.hold([session]) and watcher.notice(session))
    assert OfficeBoard().get(abandoned).owner is None


def test_a_session_with_no_watcher_sweeps_as_its_turn_ends(abandoned, session):
    assert "mail for bob" in session.end_turn()
    assert OfficeBoard().get(abandoned).owner is None

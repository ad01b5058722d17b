"""What the tests of tasks and locks share."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from agentpost import Directory, Mailbox, TaskBoard

NAMES = ("lead", "ann", "bob")


def team(root=None):
    for name in NAMES:
        Directory(root).register(name)
    return [TaskBoard(name, root=root) for name in NAMES]


def board_fixtures():
    """Return the fixtures `lead`, `ann` and `bob`: three agents' boards in the default office."""

    def fixture_for(name):
        @pytest.fixture(name=name)
        def board(root):
            if not (root / "agents/lead").exists():
                team(root)
            return TaskBoard(name)

        return board

    return map(fixture_for, NAMES)


def mail(name, root=None):
    mailbox = Mailbox(name, root=root)
    return [mailbox.read(envelope.message_id) for envelope in mailbox.list()]


def go_silent(name, root=None, hours=3):
    """Move an agent's last use of the board into the past."""
    path = Directory(root).root / "tasks/holdings.json"
    state = json.loads(path.read_bytes())
    state["seen"][name] = (datetime.now(UTC) - timedelta(hours=hours)).isoformat()
    path.write_text(json.dumps(state))
    (path.parent / "seen" / name).unlink(missing_ok=True)


def news(name):
    """Return what each of the board's unread letters that would wake an agent says of its task."""
    return [each.subject.split(" ", 2)[2].partition(":")[0] for each in mail(name) if each.notify != "silent"]

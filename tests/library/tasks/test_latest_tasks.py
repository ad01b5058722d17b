"""The latest closed tasks are found by a log, which is safe to lose."""

import os

import pytest

from agentpost import OfficeBoard, TaskBoard


@pytest.mark.parametrize("kept_bytes", [None, 10, 0])
def test_the_tasks_that_were_closed_last_are_shown(directory, root, kept_bytes):
    board, office = TaskBoard("alice"), OfficeBoard()
    first, second, third, reopened = (board.cancel(board.open(title).id).id for title in "abcd")
    office.reopen(reopened)
    office.cancel(office.reopen(first).id)
    for moment, task in enumerate((second, third, first)):
        os.utime(root / f"tasks/closed/{task}.json", (moment, moment))
    if kept_bytes is not None:
        os.truncate(root / "tasks/closed.log", kept_bytes)
    latest, total = office.latest(3)
    assert ([task.id for task in latest], total) == ([reopened, first, third], 4)

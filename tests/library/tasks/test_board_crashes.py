"""The board when its process dies at each step, and when eight processes race."""

import json
import os
import subprocess
import sys

import pytest

from agentpost import AreaLocked, Directory, OfficeBoard, TaskBoard
from tests.library import support
from tests.library.boards import board_fixtures, go_silent, mail
from tests.library.support import DISK_CHANGES, may_fork

lead, ann, bob = board_fixtures()

pytestmark = may_fork


def crashes(office, work):
    """Yield a copy of the office for each step at which `work` can die."""
    copies = 0
    for copy in support.crashes(office, work, {*DISK_CHANGES, "fsync", "truncate"}):
        copies += 1
        yield str(copy)
    assert copies >= 9


def test_a_claim_is_whole_or_absent_and_a_retry_completes_it(root, lead):
    task = lead.open("Work", areas=["src", "docs"])
    outcomes = set()

    def claim(copy):
        return TaskBoard("ann", root=copy).claim(task.id)

    for copy in crashes(root, claim):
        board = OfficeBoard(copy)
        outcomes.add((board.get(task.id).status, board.tasks()[0].status, len(board.locks())))
        assert len(claim(copy).history) == len(board.locks()) == 2
    assert outcomes == {("open", "open", 0), ("claimed", "claimed", 2)}


def test_a_finish_frees_and_mails_exactly_once(root, lead, ann, bob):
    task = ann.claim(lead.open("Work", areas="src").id)
    with pytest.raises(AreaLocked):
        bob.lock("src", notify=True)
    outcomes = set()

    def finish(copy):
        return TaskBoard("ann", root=copy).finish(task.id, result="Done.")

    for copy in crashes(root, finish):
        board = OfficeBoard(copy)
        outcomes.add((board.get(task.id).status, len(board.tasks("claimed")), len(board.locks())))
        assert (finish(copy),) == board.tasks()
        assert [letter.body for letter in mail("lead", copy)] == ["Done."]
        assert len(mail("bob", copy)) == 1
        assert board.locks() == ()
        assert not os.path.exists(f"{copy}/tasks/active/{task.id}.json")
    assert outcomes == {("claimed", 1, 1), ("done", 0, 0)}


def test_another_agent_completes_an_open_that_was_committed(root, lead):
    outcomes = set()
    for copy in crashes(root, lambda copy: TaskBoard("lead", root=copy).open("Work", assignee="ann")):
        outcomes.add((len(TaskBoard("bob", root=copy).tasks()), len(mail("ann", copy))))
    assert outcomes == {(0, 0), (1, 1)}


def test_a_sweep_tells_opener_and_owner_exactly_once(root, lead, ann):
    task = ann.claim(lead.open("Work", areas="src").id)
    go_silent("ann")
    for copy in crashes(root, lambda copy: OfficeBoard(copy).sweep()):
        assert TaskBoard("bob", root=copy).claim(task.id).owner == "bob"
        assert len(mail("lead", copy)) == len(mail("ann", copy)) == 1


RACER = """
import json, os, random, sys
from agentpost import AreaLocked, TaskBoard, TaskNotClaimable

board, won = TaskBoard(sys.argv[1]), []
tasks = list(board.tasks())
random.Random(board.name).shuffle(tasks)
print("ready", flush=True)
sys.stdin.read()
while tasks:
    task = tasks.pop(0)
    try:
        board.claim(task.id)
    except TaskNotClaimable:
        continue
    except AreaLocked:
        tasks.append(task)
        continue
    # Enter every folder under the task's areas. A second agent in one of them would fail here.
    flags = [f"{folder}/occupied" for area in task.areas for folder, _, _ in os.walk(area)]
    for flag in flags:
        open(flag, "x").close()
    board.lock(task.areas), board.unlock()
    for flag in flags:
        os.unlink(flag)
    won.append(board.finish(task.id).id)
print(json.dumps(won))
"""


def test_eight_processes_race_for_overlapping_folders(lead):
    folders = ["src", "src/a", "src/a/deep", "src/b", "src2", "docs"]
    for folder in folders:
        os.makedirs(folder)
    areas = [[folder] for folder in folders] + [["src/a", "docs"], ["docs", "src/b"], ["src2", "src"]]
    ids = [lead.open("Work", areas=each).id for each in areas * 4]
    names = [Directory().register(f"racer-{number}").name for number in range(8)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    racers = [subprocess.Popen([sys.executable, "-c", RACER, name], **pipes) for name in names]
    try:
        assert all(racer.stdout.readline() == "ready\n" for racer in racers)
        for racer in racers:
            racer.stdin.close()
        won = [task_id for racer in racers for task_id in json.loads(racer.stdout.read())]
    finally:
        for racer in racers:
            with racer:
                racer.kill()
    assert sorted(won) == sorted(ids) == sorted(letter.metadata["task"] for letter in mail("lead"))
    assert lead.locks() == ()

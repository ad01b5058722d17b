"""A hub cannot see its clients' disks, so it does not take their worktrees for removed."""

import shutil

from agentpost import PostOffice, TaskBoard
from tests.repositories import repository, worktree


def test_doctor_reports_only_a_worktree_of_its_own_machine_as_removed(hub, ann, bob, tmp_path, monkeypatch):
    main = repository(tmp_path / "shop")
    remote, local = TaskBoard(ann.name, root=hub.url, token=ann.token), TaskBoard(bob.name, root=hub.root)
    for board in (remote, local):
        monkeypatch.chdir(folder := worktree(main, board.name))
        board.lock(f"{board.name}-notes")
        board.claim(board.open("Work", areas=[f"{board.name}-code"]).id)
        monkeypatch.chdir(main)
        shutil.rmtree(folder)
    problems = " ".join(each.detail for each in PostOffice(hub.root).check() if each.check == "locks")
    assert (ann.name in problems, bob.name in problems) == (False, True)

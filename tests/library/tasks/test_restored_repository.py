"""A restored repository has new inodes, so one without a remote must be known by other means."""

import shutil

import anyio
import pytest

from agentpost import blocking_locks, blocking_locks_async
from tests.library.boards import team
from tests.repositories import board, repository, worktree


@pytest.fixture
def main(tmp_path):
    team()
    return repository(tmp_path / "shop")


def restore(folder, copy):
    shutil.copytree(folder.rename(folder.with_name("backup")), folder, copy_function=copy)


def test_locks_outlast_a_restore_that_keeps_file_times(main):
    anns = worktree(main, "ann")
    board("ann", anns).lock("src")
    restore(main, shutil.copy2)
    [lock] = anyio.run(blocking_locks_async, main / "src/api")
    assert not lock.is_worktree_removed()
    assert len(board("ann", anns).unlock("src")) == 1


def test_a_plan_from_before_any_restore_still_locks_its_areas(main):
    anns = worktree(main, "ann")
    task = board("lead", main).open("Work", areas="src")
    restore(main, shutil.copy)
    assert board("ann", anns).claim(task.id).areas == (str(anns / "src"),)
    assert [lock.owner for lock in blocking_locks(main / "src/api")] == ["ann"]

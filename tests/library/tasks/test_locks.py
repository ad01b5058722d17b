"""Locks on files and folder trees, waiting for them, and what silence costs."""

import os
from pathlib import Path

import pytest

from agentpost import (
    AgentChannel,
    AgentRuntime,
    AreaLocked,
    Caller,
    Directory,
    InvalidInput,
    OfficeBoard,
    TaskBoard,
    TaskNotFinishable,
    TooLarge,
    blocking_locks,
)
from tests.library.boards import board_fixtures, go_silent, mail

lead, ann, bob = board_fixtures()


@pytest.mark.parametrize(
    "path", ["src", "src/", "./src/x.py", "src/a/b/c", ".", "/", "docs/../src", "link/x.py"]
)
def test_equal_and_nested_paths_conflict_as_real_paths(ann, bob, path):
    if path.startswith("link"):
        os.symlink("src", "link")
    ann.lock("src")
    with pytest.raises(AreaLocked, match=r"src is locked by ann \(no task, taken \d+s ago\)"):
        bob.lock(["free", path])
    assert bob.locks(owner="bob") == ()


def test_a_common_prefix_is_no_conflict(ann, bob):
    ann.lock(Path("src"))
    assert len(bob.lock(["src2/x.py", "sr", "src.py", "a, b"])) == 4


def test_an_edit_inside_anothers_lock_is_blocked_with_owner_and_task(lead, ann, tmp_path):
    task = ann.claim(lead.open("Human: merge it", areas="src").id)
    [lock] = blocking_locks("src/x.py", agent="bob")
    assert f"locked by ann (task {task.id}" in lock.describe() and "merge" not in lock.describe()
    assert blocking_locks("x.py", cwd=os.path.abspath("src")) == (lock,)
    assert blocking_locks(["src2/x.py", "nul\0"], agent="bob") == ()
    assert blocking_locks("src/x.py", agent="Ann") == ()
    assert blocking_locks("src/x.py", root=tmp_path / "no office") == ()


def test_a_link_is_blocked_where_it_lies_and_where_it_leads(ann):
    os.mkdir("src")
    os.symlink("../elsewhere", "src/out")
    os.symlink("src/x.py", "in")
    locks = ann.lock("src")
    assert blocking_locks("src/out") == blocking_locks("in") == locks


def test_relative_paths_start_at_the_callers_folder(ann, tmp_path):
    [lock] = TaskBoard("ann", caller=Caller(folder=str(tmp_path / "far"))).lock("src")
    assert lock.path == os.path.realpath(tmp_path / "far/src")


def test_unlock_frees_only_ones_own_plain_locks(lead, ann, bob):
    ann.claim(lead.open("Work", areas="src").id)
    first = ann.lock(["src", "docs/a", "tests"])
    assert ann.lock("src") == first[:1]
    assert bob.unlock("docs") == bob.unlock() == ann.unlock([]) == ()
    assert ann.unlock("docs") == first[1:2]
    assert ann.unlock() == (first[0], first[2])
    assert [bool(lock.task) for lock in lead.locks()] == [True]
    assert mail("ann") == []


def test_the_operator_frees_a_lock_and_its_owner_is_told(ann):
    locks = ann.lock("src")
    assert OfficeBoard().unlock(".") == locks
    assert locks[0].path in mail("ann")[0].body


@pytest.mark.parametrize(
    ("error", "paths"),
    [
        *((InvalidInput, paths) for paths in ([], "", [" "], "a\nb", "a\0", "\udcff", "src/*.py", 7, [None])),
        (TooLarge, "x" * 5000),
        (TooLarge, [str(number) for number in range(1001)]),
    ],
    ids=lambda value: ascii(value)[:12],
)
def test_bad_paths_are_refused(ann, error, paths):
    with pytest.raises(error):
        ann.lock(paths)
    assert ann.locks() == ()


def test_a_refused_agent_is_mailed_once_when_all_of_its_paths_are_free(lead, ann, bob):
    ann.lock("src"), lead.lock("docs")
    for _ in range(2):
        with pytest.raises(AreaLocked, match="You will be mailed"):
            bob.lock(["src/x.py", "docs"], notify=True)
    ann.unlock()
    assert mail("bob") == []
    lead.unlock()
    ann.lock("src"), ann.unlock()
    [letter] = mail("bob")
    assert os.path.realpath("src/x.py") in letter.body
    assert letter.notify == "idle"


@pytest.mark.parametrize("still_open", [True, False])
def test_a_refused_claim_is_told_only_while_the_task_is_open(lead, ann, bob, still_open):
    task = lead.open("Work", areas="src")
    ann.lock("src")
    with pytest.raises(AreaLocked):
        bob.claim(task.id, notify=True)
    if not still_open:
        lead.cancel(task.id)
    ann.unlock()
    assert [f"task-claim {task.id}" in letter.body for letter in mail("bob")] == [True] * still_open


def test_a_silent_owners_task_reopens_and_a_finish_after_anothers_claim_is_refused(lead, ann, bob):
    task = ann.claim(lead.open("Work", areas="src", assignee="ann").id)
    ann.lock("docs")
    go_silent("ann")
    assert blocking_locks("src/x.py") == OfficeBoard().locks() == ()
    assert OfficeBoard().get(task.id).status == "claimed"  # An observer changes nothing.

    assert bob.claim(task.id).history[-2].action == "expire"
    with pytest.raises(TaskNotFinishable, match="only its owner, bob"):
        ann.finish(task.id)
    [to_opener], [to_owner] = mail("lead"), mail("ann")
    assert f"{task.id} reopened" in to_opener.subject and to_opener.verified == "none"
    assert task.id in to_owner.body and os.path.realpath("docs") in to_owner.body


def test_a_stale_lock_is_freed_for_whoever_waits(ann, bob):
    ann.lock("src")
    with pytest.raises(AreaLocked):
        bob.lock("src", notify=True)
    go_silent("ann")
    OfficeBoard().sweep()
    assert [len(mail(name)) for name in ("ann", "bob")] == [1, 1]


def test_a_task_that_awaits_approval_does_not_go_stale(lead, ann):
    task = ann.claim(lead.open("Work", areas="src").id)
    ann.finish(task.id, "awaiting_approval")
    ann.lock("docs")
    go_silent("ann")
    assert [lock.task for lock in lead.locks()] == [task.id]
    assert lead.get(task.id).status == "awaiting_approval"


def test_a_heartbeat_or_a_letter_breaks_the_silence(lead, ann, bob):
    ann.lock("src"), bob.lock("docs")
    AgentChannel("bob").message("lead", "Still at it.")
    bob.open("Its letter is no sign of life, and hides none", assignee="lead")
    with AgentRuntime("ann"):
        go_silent("ann"), go_silent("bob")
        assert len(lead.locks()) == 2


@pytest.mark.parametrize(("seconds", "locks"), [(0, 1), (4 * 3600, 1), (2 * 3600, 0)])
def test_the_office_sets_how_long_a_silence_may_be(root, ann, seconds, locks):
    ann.lock("src")
    (root / "config.toml").write_text(f"format = 1\nstale_after_seconds = {seconds}\n")
    go_silent("ann")
    assert len(OfficeBoard().locks()) == locks


def test_a_silent_owners_damaged_task_does_not_stop_the_board(root, lead, ann, bob):
    task = ann.claim(lead.open("Work", areas="src").id)
    (root / f"tasks/active/{task.id}.json").write_bytes(b"")
    go_silent("ann")
    with pytest.warns(UserWarning, match="damaged"):
        assert bob.lock("src") == bob.locks()


def test_a_removed_agent_holds_nothing(lead, ann, bob):
    task = ann.claim(lead.open("Fix it", areas=["src"]).id)
    Directory().remove("ann")
    assert not blocking_locks("src", agent="bob")
    assert bob.claim(task.id).owner == "bob"
    assert "reopened" in mail("lead")[-1].subject

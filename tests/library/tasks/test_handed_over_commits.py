"""Whoever builds on a task, or reviews it, is told which commits hold its work."""

import re

import pytest

from agentpost import TaskNotFinishable
from tests.library.boards import mail, team
from tests.repositories import board, commit, git, repository, worktree, write


@pytest.fixture
def main(tmp_path):
    team()
    return repository(tmp_path / "main")


@pytest.fixture
def anns(main):
    return worktree(main, "ann")


@pytest.mark.parametrize("is_dirty", [False, True])
def test_the_call_to_start_names_the_commit_of_each_prerequisite(main, anns, is_dirty):
    lead, ann = board("lead", main), board("ann", anns)
    schema = lead.open("Schéma")
    lead.open("Api", assignee="bob", after=[schema.id])
    ann.claim(schema.id)
    tip = commit(anns, "db/a.sql")
    if is_dirty:
        write(anns, "db/b.sql")
    ann.finish(schema.id)

    [letter] = mail("bob")
    assert f"- {schema.id} (Schéma). It was finished at commit {tip} on the branch ann." in letter.body
    assert ("uncommitted changes" in letter.body) is is_dirty


def test_a_reviewer_is_given_the_diff_of_all_the_work(main, anns, cli):
    ann = board("ann", anns)
    task = ann.claim(board("lead", main).open("Api", "With paging.", reviewer="bob").id)
    commit(anns, "one.py"), commit(anns, "two.py"), commit(main, "unrelated.py")
    finished = ann.finish(task.id)

    [letter] = mail("bob")
    [ends] = re.findall(r"`git diff (\w+) (\w+)`", letter.body)
    assert git(main, "diff", "--name-only", *ends).split() == ["one.py", "two.py"]
    assert ends == (finished.base, finished.commit)
    assert f"task-show {task.id}" in letter.body
    assert f"BASE\t{finished.base}" in cli("task-show", task.id, "--from", "bob").stdout


@pytest.mark.parametrize("where", ["branch", "detached", "unpushed", "main checkout"])
def test_an_owner_that_committed_nothing_hands_in_no_diff(main, where):
    if where == "unpushed":
        git(main, "update-ref", "refs/remotes/origin/main", "HEAD")
    commit(main, "somebody_elses.py")
    folder = main if where == "main checkout" else worktree(main, "ann")
    if where in ("detached", "main checkout"):
        git(folder, "switch", "--detach" if where == "detached" else "--create=side")
    ann = board("ann", folder)
    task = ann.claim(board("lead", main).open("Api", reviewer="bob").id)
    write(folder, "forgotten.py")
    finished = ann.finish(task.id)

    [letter] = mail("bob")
    assert (finished.base, finished.diff_command) == (finished.commit, "")
    assert "git diff" not in letter.body
    assert "no diff to read" in letter.body and "uncommitted changes" in letter.body


def test_work_that_the_main_checkout_is_trying_out_keeps_its_diff(main, anns):
    ann, base = board("ann", anns), git(main, "rev-parse", "HEAD")
    task = ann.claim(board("lead", main).open("Api").id)
    tip = commit(anns, "one.py")
    git(main, "switch", "--detach", tip)
    assert ann.finish(task.id).diff_command == f"git diff {base} {tip}"


@pytest.mark.parametrize("branch", ["develop", "side"])
def test_origins_default_branch_may_have_any_name(main, branch):
    parent, tip = git(main, "rev-parse", "HEAD"), commit(main, "one.py")
    git(main, "branch", "--move", "develop")
    git(main, "update-ref", "refs/remotes/origin/develop", tip)
    git(main, "symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/develop")
    git(main, "switch", "--force-create", branch)
    ann = board("ann", main)
    task = ann.claim(board("lead", main).open("Api").id)
    assert ann.finish(task.id).base == (parent if branch == "develop" else tip)


@pytest.mark.parametrize("branch", ["main", "trunk"])
def test_work_on_the_main_line_itself_is_its_last_commit(main, branch):
    git(main, "branch", "--move", "--force", branch)
    ann, parent = board("ann", main), git(main, "rev-parse", "HEAD")
    task = ann.claim(board("lead", main).open("Api").id)
    tip = commit(main, "one.py")
    assert ann.finish(task.id).diff_command == f"git diff {parent} {tip}"


@pytest.mark.parametrize(("reviewer", "remedy"), [(None, "tell lead"), ("bob", "ask bob")])
def test_a_second_finish_does_not_pretend_to_hand_in_a_later_commit(main, anns, reviewer, remedy):
    ann = board("ann", anns)
    task = ann.claim(board("lead", main).open("Api", reviewer=reviewer).id)
    write(anns, "forgotten.py")
    first = ann.finish(task.id)
    assert ann.finish(task.id) == first

    tip = commit(anns, "forgotten.py")
    with pytest.raises(TaskNotFinishable, match=f"{tip[:12]}, {remedy}"):
        ann.finish(task.id)
    assert ann.get(task.id) == first


def test_a_clean_finish_can_be_retried_after_other_work(main, anns):
    ann = board("ann", anns)
    first = ann.finish(ann.claim(board("lead", main).open("Api").id).id)
    commit(anns, "other.py")
    assert ann.finish(first.id) == first

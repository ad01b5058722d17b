"""A lock in a repository covers all its checkouts, and each agent sees it in its own."""

import json
import os
import subprocess
import sys

import pytest

from agentpost import (
    AreaLocked,
    Caller,
    Directory,
    Lock,
    OfficeBoard,
    PostOffice,
    Task,
    TaskBoard,
    blocking_locks,
    from_data,
    to_data,
)
from agentpost.tools import Toolbox
from tests.library.boards import mail, team
from tests.library.permissions import delete_tree
from tests.repositories import board, commit, git, repository, worktree, write


@pytest.fixture
def main(tmp_path, root):
    team(root)
    return repository(tmp_path / "shop")


@pytest.fixture
def anns(main):
    return worktree(main, "ann")


@pytest.fixture
def bobs(main):
    """It lies inside the main checkout, where Claude Code makes its worktrees."""
    return worktree(main, "shop/.claude/worktrees/bob")


def is_blocked(path):
    return bool(blocking_locks(path, agent="bob"))


def test_a_claimed_area_is_its_owners_in_every_worktree(main, anns, bobs, cli):
    task = board("lead", main / "src").open("Work", areas="api", assignee="ann")
    assert "- src/api\n" in mail("ann")[0].body and str(main) not in mail("ann")[0].body
    assert str(main) not in json.dumps(to_data(board("ann", anns).get(task.id)))

    assert board("ann", anns).claim(task.id).areas == (str(anns / "src/api"),)
    for folder in (main, anns, bobs):
        [lock] = blocking_locks("src/api/new.py", agent="bob", cwd=folder)
        assert (lock.path, lock.checkout.folder) == (str(folder / "src/api"), str(anns))
        assert board("bob", folder).locks() == (lock,)
        assert not is_blocked(folder / "src/api2")
        with pytest.raises(AreaLocked, match=r"^src/api is locked by ann"):
            board("bob", folder).lock("src")
    assert cli("locks", cwd=bobs).stdout.startswith("src/api\tann\t")
    assert "AREA\tsrc/api\n" in cli("task-show", task.id, cwd=bobs).stdout
    assert from_data(to_data(lock), Lock) == lock and from_data(to_data(task), Task) == task


def test_a_lock_for_this_checkout_leaves_the_others_free(main, anns, bobs, cli):
    cli("lock", ".", "--this-checkout", "--from", "lead", cwd=main)
    assert [is_blocked(each / "src") for each in (main, anns, bobs)] == [True, False, False]
    assert Toolbox("ann").lock_paths([str(anns / "src")], this_checkout=True)["locks"] == [
        {"path": "src", "owner": "ann", "scope": f"only {anns}"}
    ]
    with pytest.raises(AreaLocked, match=r"by lead.*by ann"):
        board("bob", bobs).lock("src")


def test_a_lock_is_repeated_waited_for_and_freed_from_any_worktree(main, anns, bobs):
    [first] = board("ann", main).lock("src")
    assert board("ann", anns).lock("src")[0].since == first.since
    with pytest.raises(AreaLocked):
        board("bob", bobs).lock("src/api", notify=True)
    [lock] = board("ann", main).locks()
    assert board("ann", main).unlock(lock.path) == (lock,)
    assert mail("bob")[0].subject == "Free now: src/api"


def test_an_assignee_waits_for_a_lock_in_another_worktree(main, bobs):
    board("bob", bobs).lock("src")
    board("lead", main).open("Work", areas="src/api", assignee="ann")
    assert mail("ann") == []
    board("bob", bobs).unlock()
    assert len(mail("ann")) == 1


def test_areas_are_edited_from_any_worktree(main, anns):
    task = board("lead", main).open("Work", areas="src")
    assert board("lead", anns).edit(task.id, areas="src").version == 1
    board("lead", anns).edit(task.id, areas="docs")
    assert board("ann", main).claim(task.id).areas == (str(main / "docs"),)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has mount namespaces.")
def test_mounts_do_not_change_which_repository_it_is(main, tmp_path):
    other, workspace = repository(tmp_path / "other"), tmp_path / "workspace"
    workspace.mkdir()

    def lock(name, mounted):
        script = 'mount --bind "$1" "$2" && cd "$2" && exec "$3" -m agentpost_cli lock src --from "$4"'
        command = ["unshare", "-rm", "sh", "-c", script, "sh", mounted, workspace, sys.executable, name]
        return subprocess.run(command, capture_output=True, text=True).stderr

    assert lock("ann", main) == lock("lead", other) == ""
    assert [each.owner for each in blocking_locks(main / "src")] == ["ann"]
    assert "locked by lead" in lock("bob", other)


def test_a_new_repository_in_an_old_ones_place_has_no_locks(main):
    board("ann", main).lock("src")
    moved = main.rename(main.with_name("moved"))
    assert is_blocked(moved / "src")
    delete_tree(moved)
    assert not is_blocked(repository(main) / "src")


@pytest.mark.parametrize(
    ("url", "is_same"),
    [
        ("https://ann:hunter2@Example.org/shop/api/", True),
        ("ssh://git@example.org:2222/shop/api.git", True),
        ("https://example.org/shop/web.git", False),
    ],
)
def test_clones_of_one_origin_share_their_locks(main, tmp_path, root, url, is_same):
    other = repository(tmp_path / "other")
    git(main, "remote", "add", "origin", "git@example.org:shop/api.git")
    git(other, "remote", "add", "backup", "/nowhere"), git(other, "remote", "add", "origin", url)
    assert board("ann", main).lock("src")[0].checkout.repository == "example.org/shop/api"
    assert is_blocked(other / "src") is is_same
    board("ann", other).lock("docs")
    assert "hunter2" not in (root / "tasks/holdings.json").read_text()


def test_a_clone_of_a_folder_shares_its_locks_and_a_new_origin_loses_none(main, tmp_path):
    git(tmp_path, "clone", main, "clone")
    board("ann", main).lock("src")
    assert is_blocked(tmp_path / "clone/src")
    git(main, "remote", "add", "origin", "git@example.org:shop/api.git")
    assert is_blocked(main / "src")


def test_a_lock_covers_the_submodules_and_repositories_below_it(main, anns, tmp_path):
    library = repository(tmp_path / "library")
    git(anns, "-c", "protocol.file.allow=always", "submodule", "add", library, "vendor/library")
    inner = repository(main / "vendor/inner")
    board("ann", main).lock("vendor")
    assert is_blocked(anns / "vendor/library/src") and is_blocked(inner / "src")
    assert not is_blocked(library / "src")


def test_what_release_2_stored_keeps_its_effect(main, anns, root):
    task = board("lead", main).open("Work", areas="docs")
    board("ann", main).lock("src")
    state = json.loads((holdings := root / "tasks/holdings.json").read_text())
    state["locks"] = [{key: state["locks"][0][key] for key in ("path", "owner", "since", "task")}]
    holdings.write_text(json.dumps(state))
    record = json.loads((file := root / f"tasks/active/{task.id}.json").read_text())
    file.write_text(json.dumps({key: value for key, value in record.items() if key != "places"}))

    assert is_blocked(main / "src/x.py") and not is_blocked(anns / "src/x.py")
    with pytest.raises(AreaLocked):
        board("bob", anns).lock("src")
    assert board("ann", anns).claim(task.id).areas == (str(anns / "docs"),)
    assert len(board("ann", main).unlock("src")) == 1


def test_doctor_names_the_locks_of_a_removed_worktree(main, bobs):
    def problems():
        return [each.detail for each in PostOffice().check() if not each.ok]

    board("bob", bobs).lock("src")
    assert problems() == []
    git(main, "worktree", "remove", bobs)
    [problem] = problems()
    assert problem.startswith("src is locked by bob") and str(bobs) in problem
    OfficeBoard().unlock(OfficeBoard().locks()[0].path)
    assert problems() == []


@pytest.mark.parametrize("is_dirty", [False, True])
def test_a_finish_records_the_branch_and_the_commit(main, anns, cli, is_dirty):
    task = board("ann", anns).claim(board("lead", main).open("Work").id)
    tip = commit(anns, "src/new.py")
    write(anns, "docs/new.md" if is_dirty else ".agentpost.toml", 'default_agent = "ann"\n')

    shown = cli("task-finish", task.id, "--result", "{}", "--from", "ann", cwd=anns / "src").stdout
    done, [letter] = OfficeBoard().get(task.id), mail("lead")
    assert (done.branch, done.commit, done.uncommitted) == ("ann", tip, is_dirty)
    assert ("UNCOMMITTED" in shown) is ("uncommitted" in letter.metadata) is is_dirty
    assert (letter.body, letter.metadata["commit"]) == ("{}", tip)
    assert board("ann", anns).finish(task.id).commit == tip


def test_a_finish_records_what_git_can_tell(main, tmp_path, monkeypatch):
    def finish(folder):
        ann = board("ann", folder)
        done = ann.finish(ann.claim(ann.open("Work").id).id)
        return done.branch, done.commit

    git(main, "checkout", "--detach"), git(tmp_path, "init", "-b", "new", "empty")
    assert finish(main) == (None, git(main, "rev-parse", "HEAD"))
    assert (finish(tmp_path / "empty"), finish(tmp_path)) == (("new", None), (None, None))
    monkeypatch.setenv("PATH", os.devnull)
    assert finish(main) == (None, None)


def test_through_a_hub_an_agent_works_in_the_worktree_that_it_joined(main, anns):
    Directory().join_folder("ann", anns)
    ann = TaskBoard("ann", caller=Caller(folder=str(main), authenticated=True))
    assert ann.lock("docs", this_checkout=True)[0].path == str(anns / "docs")
    assert ann.finish(ann.claim(ann.open("Work").id).id).branch == "ann"


@pytest.mark.parametrize(
    ("name", "content"),
    [("commondir", b"../gone"), ("commondir", b"a\0b"), ("MERGE_HEAD", b"\xff\0")],
)
def test_a_damaged_file_of_git_stops_no_check_of_locks(main, anns, bobs, name, content):
    board("ann", anns).lock("src")
    (main / ".git/worktrees/bob" / name).write_bytes(content)
    assert not is_blocked(bobs / "docs/a.md")
    assert is_blocked(bobs / "src/api/x.py") is (name == "MERGE_HEAD")

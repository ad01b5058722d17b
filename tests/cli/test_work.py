"""The Work commands, as real processes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from agentpost import TaskBoard
from tests.library.boards import go_silent, mail

pytestmark = pytest.mark.usefixtures("directory")


def error_code(done):
    return json.loads(done.stdout)["error"]["code"]


def git(*arguments, agent=""):
    people = {f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    environment = {**os.environ, **people, "AGENTPOST_AGENT": agent}
    return subprocess.run(["git", *arguments], capture_output=True, text=True, env=environment)


def test_a_task_from_open_to_done(cli):
    Path("body.md").write_bytes("\ufeffKeep CRLF.\r\n\x1b[31m".encode())
    details = ("--body-file", "body.md", "--area", "src, docs", "--to", "bob", "--kind", "bug")
    opened = cli("task-open", "--title", "Fix [it]", *details, "--from", "alice")
    label, task_id = opened.stdout.splitlines()[0].split("\t")
    assert label == "TASK"

    claimed = cli("task-claim", task_id, "--from", "bob").stdout
    assert "STATUS\tclaimed\n" in claimed and claimed.endswith("\n\nKeep CRLF.\r\n\\x1b[31m\n")
    assert [line.split("\t")[:3] for line in cli("locks").stdout.splitlines()] == [
        [os.path.realpath(area), "bob", task_id] for area in ("src", "docs")
    ]

    cli("task-finish", task_id, "--status", "done", "--result-file", "-", "--from", "bob", stdin="Fixed.")
    [task] = json.loads(cli("tasks", "--json").stdout)
    assert (task["status"], task["kind"], task["result"]) == ("done", "bug", "Fixed.")
    assert "STEP\tcomplete\tbob\t" in cli("task-show", task_id).stdout
    assert [letter.body for letter in mail("alice")] == ["Fixed."]


def test_release_reopen_approve_and_cancel(cli):
    bob = TaskBoard("bob")
    task = bob.claim(TaskBoard("alice").open("Work").id)

    def status(command, agent):
        return json.loads(cli(command, task.id, "--agent", agent, "--json").stdout)["status"]

    assert status("task-release", "bob") == "open"
    bob.claim(task.id), bob.finish(task.id, "awaiting_approval")
    assert status("task-approve", "alice") == "done"
    assert status("task-reopen", "alice") == "open"
    assert status("task-cancel", "alice") == "cancelled"


def test_a_claim_before_its_prerequisite_is_refused(cli):
    first = TaskBoard("alice").open("First")
    second = json.loads(cli("task-open", "--title=2", "--after", first.id, "--from=alice", "--json").stdout)
    refused = cli("task-claim", second["id"], "--from", "bob", "--json", status=1)
    assert error_code(refused) == "task_not_claimable"


def test_a_listing_reopens_a_silent_owners_task(cli):
    task = TaskBoard("bob").claim(TaskBoard("alice").open("Work").id)
    go_silent("bob")
    assert cli("tasks", "--status", "open").stdout.startswith(f"{task.id}\topen\t")
    assert "silent for too long" in cli("task-release", task.id, "--from", "bob", status=1).stderr
    assert len(mail("alice")) == 1


def test_a_cut_listing_keeps_unfinished_tasks_and_says_so(cli, root):
    board = TaskBoard("alice")
    older, newer = (board.cancel(board.open("Off").id) for _ in range(2))
    os.utime(root / f"tasks/closed/{older.id}.json", (0, 0))  # Both may fall in one tick of the clock.
    mine = board.claim(board.open("On").id)
    listing = cli("tasks", "--limit", "2")
    assert [line.split("\t")[0] for line in listing.stdout.splitlines()] == [mine.id, newer.id]
    assert "2 of 3" in listing.stderr
    assert cli("tasks", "--mine", "--from", "bob").stdout == ""


def test_lock_refusal_and_mail_when_free(cli):
    cli("lock", "src", "docs", "--from", "alice")
    assert "src is locked by alice" in cli("lock", "src/x.py", "--notify", "--from", "bob", status=1).stderr
    assert "not freed" in cli("unlock", "src/x.py", "--from", "alice", status=1).stderr
    assert error_code(cli("unlock", "src", "--from", "bob", "--json", status=1)) == "area_locked"
    assert "nothing was freed" in cli("unlock", "scr", "--from", "alice").stderr
    assert cli("unlock", "", "--from", "alice").stdout == ""
    assert len(json.loads(cli("unlock", "--from", "alice", "--json").stdout)) == 2
    assert "Free now" in mail("bob")[0].subject


def test_a_name_at_odds_with_the_folder_is_refused(cli, directory, tmp_path):
    directory.register("alice", project_roots=[os.getcwd()])
    directory.register("bob", project_roots=[tmp_path / "home"])
    assert error_code(cli("lock", "src", "--from", "bob", "--json", status=1)) == "identity_mismatch"
    assert json.loads(cli("lock", "src", "--json").stdout)[0]["owner"] == "alice"


def test_a_terminal_makes_no_agent_the_operator(cli):
    board = TaskBoard("alice")
    task = board.claim(board.open("Push [/x]", "**Now**").id)
    board.finish(task.id, "awaiting_approval")

    import pty

    screen, terminal = pty.openpty()

    def at_terminal(*arguments, agent=""):
        command = [sys.executable, "-m", "agentpost_cli", *arguments]
        environment = {**os.environ, "AGENTPOST_AGENT": agent}
        return subprocess.run(command, stdin=terminal, stdout=terminal, env=environment).returncode

    try:
        assert at_terminal("task-show", task.id) == 0
        assert b"Push [/x]" in os.read(screen, 65536)
        assert at_terminal("task-approve", task.id, "--operator", agent="alice") == 1
        assert at_terminal("task-approve", task.id, "--operator") == 0
    finally:
        os.close(screen), os.close(terminal)
    assert board.get(task.id).approved_by == "(operator)"


def test_the_pre_commit_check_stops_others_commits_in_a_locked_folder(cli):
    git("init")
    Path("src").mkdir()
    Path("src/é x.py").write_text("one")
    Path("json.py").write_text("raise SystemExit('the repository shadowed a module')")
    subprocess.run([sys.executable, "-P", "-m", "agentpost_cli", "lock-check", "--install"], check=True)
    TaskBoard("alice").lock("src")
    git("add", ".")
    assert "locked by alice" in git("commit", "-m", "One", agent="bob").stderr
    assert "set AGENTPOST_AGENT" in git("commit", "-m", "One").stderr
    assert git("commit", "-m", "One", agent="alice").returncode == 0

    Path("src/é x.py").write_text("two")
    assert git("commit", "-am", "Two", agent="bob").returncode == 1
    git("checkout", "src")
    git("mv", "src/é x.py", "moved.py")
    assert git("commit", "-m", "Move", agent="bob").returncode == 1
    TaskBoard("alice").unlock()
    assert git("commit", "-m", "Move", agent="bob").returncode == 0


def test_another_tools_hook_is_left_alone(cli):
    assert "in a repository" in cli("lock-check", status=1).stderr
    git("init")
    hook = Path(json.loads(cli("lock-check", "--install", "--json").stdout)["hook"])
    cli("lock-check", "--install")
    hook.write_text("make lint\n")
    assert "Add to it: " in cli("lock-check", "--install", status=1).stderr
    assert hook.read_text() == "make lint\n"

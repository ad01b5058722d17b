"""The real hosts ask the hook about Git commands."""

from agentpost import TaskBoard
from tests.e2e.hosts.rig.model import Run
from tests.repositories import repository, write


def test_a_git_command_that_would_discard_locked_work_is_denied(stage, host):
    repository(stage.project)
    terminal = stage.arm(host)
    TaskBoard("sender", root=stage.office).lock(stage.project / "src")
    write(stage.project, "src/api/x.py", "unsaved\n")
    commands = ("git stash", "cd docs && git -C .. reset --hard | cat", "env X=1 /usr/bin/git restore .")

    _, *denied, allowed = terminal.turn(*map(Run, commands), Run("git status --short"))

    assert ["src is locked by sender" in each.news for each in denied] == [True] * 3
    assert "M src/api/x.py" in allowed.news
    assert (stage.project / "src/api/x.py").read_text() == "unsaved\n"

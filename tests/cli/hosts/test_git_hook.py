"""The pre-commit hook outlives the AgentPost that wrote it."""

import os
import shutil
import site
import subprocess
import venv
from pathlib import Path

import pytest

import agentpost
from agentpost import TaskBoard
from tests.repositories import write

HOOK = Path(".git/hooks/pre-commit")


def commit():
    identity = ("-c", "user.name=Bob", "-c", "user.email=bob@example.org")
    return subprocess.run(["git", *identity, "commit", "-m", "One"], capture_output=True, text=True)


@pytest.fixture
def install_from_a_lost_environment(bob, tmp_path):
    """Bob has staged a file in Alice's lock. Call this to install the hook, and delete its environment."""
    subprocess.run(["git", "init", "--quiet"], check=True)
    Path("locked.py").touch()
    subprocess.run(["git", "add", "locked.py"], check=True)
    TaskBoard("alice").lock("locked.py")

    def install():
        venv.create(environment := tmp_path / "an old environment", symlinks=True)
        modules = os.pathsep.join([str(Path(agentpost.__file__).parents[1]), *site.getsitepackages()])
        command = [environment / "bin/python", "-m", "agentpost_cli", "lock-check", "--install"]
        done = subprocess.run(
            command, env=os.environ | {"PYTHONPATH": modules}, capture_output=True, text=True
        )
        shutil.rmtree(environment)
        return done

    return install


@pytest.mark.parametrize("is_on_path", [True, False])
def test_the_hook_finds_the_upgraded_command(install_from_a_lost_environment, tmp_path, is_on_path):
    install_from_a_lost_environment()
    if not is_on_path:  # A graphical Git client does not read the shell's profile.
        (Path.home() / ".local/bin").mkdir(parents=True)
        (tmp_path / "bin/agentpost").rename(Path.home() / ".local/bin/agentpost")

    refused = commit()
    assert refused.returncode == 1
    assert "locked by alice" in refused.stderr
    TaskBoard("alice").unlock()
    assert commit().returncode == 0


@pytest.mark.parametrize("loss", ["the command", "its interpreter"])
def test_a_missing_agentpost_does_not_block_git(install_from_a_lost_environment, tmp_path, loss):
    install_from_a_lost_environment()
    if loss == "the command":
        (tmp_path / "bin/agentpost").unlink()
    else:
        (tmp_path / "bin/agentpost").write_text("#!/no/such/python\n")

    done = commit()
    assert done.returncode == 0
    assert "agentpost" in done.stderr


def test_the_line_for_another_tools_hook_behaves_the_same(install_from_a_lost_environment, tmp_path):
    HOOK.write_text("#!/bin/sh\nset -e\n")
    HOOK.chmod(0o755)
    line = install_from_a_lost_environment().stderr.partition("Add to it: ")[2]
    HOOK.write_text(f"{HOOK.read_text()}{line}")

    assert "locked by alice" in commit().stderr
    (tmp_path / "bin/agentpost").unlink()
    assert commit().returncode == 0


def test_a_refused_commit_names_the_files_to_leave_out(bob, cli):
    subprocess.run(["git", "init", "--quiet"], check=True)
    for name in ("db/one.sql", "db-notes.md"):
        write(".", name)
    subprocess.run(["git", "add", "."], check=True)
    TaskBoard("alice").lock("db")
    assert f"must leave out {Path('db/one.sql')}. " in cli("lock-check", "--from=bob", status=1).stderr

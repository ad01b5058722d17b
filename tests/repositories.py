"""Real Git repositories for the tests of locks and reviews."""

import subprocess
from pathlib import Path

from agentpost import Caller, TaskBoard


def git(folder, *arguments, check=True):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "core.editor=:")
    command = ["git", *identity, "-C", str(folder), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert not (check and done.returncode), done
    return done.stdout.strip() if check else done


def write(folder, path, text="changed\n"):
    Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
    Path(folder, path).write_text(text)


def commit(folder, path, text="changed\n"):
    write(folder, path, text)
    git(folder, "add", "--", path)
    git(folder, "commit", "--no-verify", "-m", f"Change {path}")
    return git(folder, "rev-parse", "HEAD")


def repository(folder):
    """Make one on `main`, with `src/api/x.py` and `docs/a.md`."""
    write(folder, "src/api/x.py", "first\n"), write(folder, "docs/a.md", "first\n")
    git(folder, "init", "-b", "main"), git(folder, "add", "."), git(folder, "commit", "-m", "Start")
    return Path(folder).resolve()


def worktree(main, name):
    git(main, "worktree", "add", "-b", Path(name).name, folder := main.parent / name)
    return folder


def board(name, folder):
    return TaskBoard(name, caller=Caller(folder=str(folder)))

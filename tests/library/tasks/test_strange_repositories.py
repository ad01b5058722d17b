"""A sandboxed model can write a repository, and Git then reads it outside the sandbox."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from agentpost import AgentChannel, InvalidInput, TaskBoard
from tests.library.support import writable


def git(*arguments):
    identity = ["-c", "user.name=Ann", "-c", "user.email=ann@example.org"]
    return subprocess.check_output(["git", *identity, *arguments], text=True).strip()


def commit_twice(folder):
    git("init", "-q", "-b", "main", folder)
    Path(folder, ".gitattributes").write_text("*.txt filter=a=b.c\n")
    for text in ("one", "two"):
        Path(folder, "a.txt").write_text(text)
        git("-C", folder, "add", ".")
        git("-C", folder, "commit", "-qm", text)


def with_filter(program, kind="clean", folder="."):
    git("-C", folder, "config", f"filter.a=b.c.{kind}", program)
    git("-C", folder, "config", "filter.a=b.c.required", "true")
    os.utime(f"{folder}/a.txt", (0, 0))


def with_lasting_filter(program):
    with_filter(program, "process")


def with_filter_in_submodule(program):
    commit_twice("inner")
    git("add", "--no-warn-embedded-repo", "inner")
    git("commit", "-qm", "three")
    with_filter(program, folder="inner")


def with_object_to_fetch(program):
    tree = git("rev-parse", "HEAD^{tree}")
    writable(Path(".git/objects", tree[:2], tree[2:])).unlink()
    for name, value in {"url": ".", "promisor": "true", "uploadpack": program}.items():
        git("config", f"remote.origin.{name}", value)


@pytest.mark.parametrize(
    "prepare", [with_filter, with_lasting_filter, with_filter_in_submodule, with_object_to_fetch]
)
def test_git_starts_no_program_that_a_repository_names(directory, tmp_path, monkeypatch, prepare):
    commit_twice(str(tmp_path / "made"))
    monkeypatch.chdir(tmp_path / "made")
    prepare(f"touch {tmp_path.as_posix()}/ran; false")
    board = TaskBoard("alice")
    task = board.finish(board.claim(board.open("Work").id).id)
    with suppress(InvalidInput):
        AgentChannel("alice").review("bob")
    assert not (tmp_path / "ran").exists()
    if prepare is not with_object_to_fetch:
        assert (task.commit, task.uncommitted) == (git("rev-parse", "HEAD"), False)

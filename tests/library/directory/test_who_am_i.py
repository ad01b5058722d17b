"""Which agent is acting: names, sessions, the environment, markers and project roots."""

import subprocess
from pathlib import Path

import pytest

from agentpost import Caller, Directory
from tests.library.support import refused


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project/src/deep").mkdir(parents=True)
    return tmp_path / "project"


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=folder, text=True)


def test_nobody_acts_in_a_folder_that_nobody_owns(directory):
    with refused("unknown_sender", Path.cwd(), "AGENTPOST_AGENT"):
        directory.identify()


def test_each_rule_yields_to_the_stronger_ones(directory, project, monkeypatch):
    def acting(session_agent=None, **options):
        identity = Directory(caller=Caller(session_agent=session_agent)).identify(project, **options)
        return identity.name, identity.rule

    directory.register("alice", project_roots=project)
    assert acting() == ("alice", "project root")
    directory.join_folder("bob", project)
    assert acting() == ("bob", "marker")
    monkeypatch.setenv("AGENTPOST_AGENT", "carol")
    assert acting() == ("carol", "AGENTPOST_AGENT")
    assert acting("alice") == ("alice", "host session")
    assert acting("alice", agent="bob") == ("bob", "name")


def test_the_deepest_claim_wins(directory, project):
    directory.join_folder("alice", project)
    directory.register("bob", project_roots=project / "src")
    assert directory.identify(project).name == "alice"
    assert directory.identify(project / "src/deep").name == "bob"
    directory.join_folder("carol", project / "src/deep")
    assert directory.identify(project / "src/deep").name == "carol"


def test_a_root_does_not_own_a_neighbour_whose_name_begins_alike(directory, project):
    directory.register("bob", project_roots=project / "src")
    (project / "src2").mkdir()
    with refused("unknown_sender"):
        directory.identify(project / "src2")


def test_links_are_resolved_on_both_sides(directory, project, tmp_path):
    (tmp_path / "registered").symlink_to(project)
    (tmp_path / "visited").symlink_to(project / "src")
    directory.register("bob", project_roots=tmp_path / "registered")
    assert directory.identify(tmp_path / "visited/deep").name == "bob"


def test_a_worktree_is_nobodys_until_it_has_a_marker(directory, project, tmp_path):
    worktree = tmp_path / "worktree"
    (project / "src/a.py").touch()
    git(project, "init", "-q")
    git(project, "add", ".")
    git(project, "commit", "-qm", "Start")
    git(project, "worktree", "add", "-q", worktree)
    directory.join_folder("alice", project)
    directory.register("bob", project_roots=project / "src")
    for folder in (worktree, worktree / "src"):
        with refused("unknown_sender"):
            directory.identify(folder)
    directory.join_folder("carol", worktree)
    assert directory.identify(worktree).name == "carol"
    assert git(project, "status", "--short") == git(worktree, "status", "--short") == ""


def test_a_tie_is_refused_with_the_candidates_until_one_joins(directory, project):
    directory.register("alice", project_roots=project)
    directory.register("bob", project_roots=project)
    with refused("ambiguous_address", "alice", "bob"):
        directory.identify(project / "src")
    directory.join_folder("bob", project)
    assert directory.identify(project / "src").name == "bob"


def test_the_first_to_join_is_the_default_and_the_last_to_leave_takes_the_marker(directory):
    directory.join_folder("alice")
    assert directory.join_folder("bob") == ("alice", "bob")
    assert directory.identify().name == "alice"
    directory.leave_folder("alice")
    assert directory.identify().name == "bob"
    directory.leave_folder("bob")
    assert list(Path.cwd().iterdir()) == []


def test_an_agent_leaves_a_folder_under_the_spelling_that_it_joined_with(directory):
    directory.join_folder("Alice")
    assert directory.leave_folder("Alice") == ()


def test_a_marker_as_windows_saves_it_works(directory):
    Path(".agentpost.toml").write_bytes('\ufeffDefault_Agent = " Bob "\r\n'.encode())
    assert directory.identify().name == "bob"


@pytest.mark.parametrize("text", ["", "bob", "default_agent = 7", 'agent = "bob"'])
def test_a_broken_marker_is_named(directory, text):
    Path(".agentpost.toml").write_text(text)
    with refused("invalid_input", ".agentpost.toml"):
        directory.identify()


def test_an_unknown_name_says_which_rule_chose_it(directory, monkeypatch):
    Path(".agentpost.toml").write_text('default_agent = "dave"')
    with refused("unknown_agent", "dave", "marker"):
        directory.identify()
    monkeypatch.setenv("AGENTPOST_AGENT", "erin")
    with refused("unknown_agent", "erin", "AGENTPOST_AGENT"):
        directory.identify()

"""A root that is mistaken is named as such, and never becomes a second office."""

import os
from pathlib import Path

import pytest

from agentpost import AgentChannel, Directory, Mailbox, PostOffice, TaskBoard
from tests.cli.running import data
from tests.library.support import refused

URLS = ["HTTP://host:8000/office", "nats://host", Path("https://host")]


@pytest.mark.parametrize("url", URLS)
def test_a_url_is_never_a_folder(url, monkeypatch):
    with refused("invalid_input", "URL"):
        Directory(url).register("x")
    for kind in (AgentChannel, Mailbox, TaskBoard):
        with refused("invalid_input", "URL"):
            kind("x", root=url)
    monkeypatch.setenv("AGENTPOST_ROOT", str(url))
    with refused("invalid_input", "URL"):
        PostOffice().configure()
    assert os.listdir() == []


def test_a_command_refuses_a_url_and_does_not_repeat_its_password(cli):
    refusal = cli("--root", "https://ann:hunter2@host", "profile-register", "x", status=1).stderr
    assert "URL" in refusal
    assert "hunter2" not in refusal
    assert os.listdir() == []


def test_a_relative_variable_is_refused(cli, monkeypatch):
    monkeypatch.setenv("AGENTPOST_ROOT", "office")
    with refused("invalid_input", "AGENTPOST_ROOT", "relative", Path("office").absolute()):
        Directory().register("x")
    assert "relative" in cli("profile-register", "x", status=1).stderr
    assert os.listdir() == []


def test_a_relative_argument_and_a_variable_from_home_still_work(monkeypatch):
    monkeypatch.setenv("AGENTPOST_ROOT", "~/office")
    assert Directory().root == Path.home() / "office"
    assert Directory("./notes: 2").root == Path.cwd() / "notes: 2"


@pytest.mark.parametrize(
    "command",
    ["status", "profiles", "identities", "groups", "tasks", "locks", "migrate", "retention", "top --once"],
)
def test_a_root_without_an_office_is_named(cli, tmp_path, command):
    missing = tmp_path / "no" / "such"
    assert f"no office at {missing}" in cli("--root", missing, *command.split(), status=1).stderr
    assert not missing.parent.exists()


def test_the_default_office_may_be_still_to_come(cli, root):
    done = cli("status", "--json")
    assert data(done) == []
    assert f"no office at {root}" in done.stderr

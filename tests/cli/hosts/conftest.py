import json
import os
import shutil
from functools import partial
from pathlib import Path

import pytest

from agentpost import AgentChannel, token_of
from tests.programs import AGENTPOST, write_program


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    """The only folder on PATH, so that no real host can be started. Call it to add a program in Python."""
    folder = tmp_path / "bin"
    folder.mkdir()
    git = shutil.which("git")
    monkeypatch.setenv("PATH", str(folder))
    add = partial(write_program, folder)
    add("agentpost", AGENTPOST)
    if git and os.name == "nt":  # Git for Windows finds its other files from its own place.
        monkeypatch.setenv("PATH", f"{folder};{Path(git).parent}")
    elif git:
        (folder / "git").symlink_to(git)
    return add


@pytest.fixture
def bob(directory):
    """Bob is joined to the working folder."""
    directory.join_folder("bob", Path.cwd())


@pytest.fixture
def send(directory):
    return lambda **options: token_of(AgentChannel("alice").message("bob", "Hello.", **options).message_id)


@pytest.fixture
def hook(cli):
    """Call a hook as Claude Code and Codex do, and return its JSON, if any."""

    def call(host, event, variables=(), **fields):
        payload = {"session_id": "one", "cwd": os.getcwd(), "hook_event_name": event, **fields}
        done = cli("hook", host, stdin=json.dumps(payload), env=os.environ | dict(variables))
        assert done.stderr == ""
        return json.loads(done.stdout) if done.stdout else None

    return call

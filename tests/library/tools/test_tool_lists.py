"""Models often send a list as text. It must never be taken for one odd name."""

import json
import os
from pathlib import Path

import pytest

from agentpost import TaskBoard
from agentpost.tools import Toolbox


def locked():
    return sorted(os.path.relpath(each.path) for each in TaskBoard("alice").locks())


@pytest.mark.parametrize(
    "paths", ['["a.py", "b.py"]', " ['a.py','b.py']\n", "a.py, b.py", ['["a.py", "b.py"]']]
)
def test_a_list_as_text_is_a_list(directory, paths):
    Toolbox("alice").lock_paths(paths)
    assert locked() == ["a.py", "b.py"]


@pytest.mark.parametrize(
    "paths", ['["a.py", "b.py"', "[a.py, b.py]", "[src/a.py]", '["a.py", 1]', '[["a.py"]]']
)
def test_a_broken_list_is_refused(directory, paths):
    assert "paths" in Toolbox("alice").lock_paths(paths=paths)["error"]["message"]
    assert locked() == []


@pytest.mark.parametrize("path", ["[id]", "[...slug]/page.tsx", "[a]/[b]", "(auth)"])
def test_a_path_with_brackets_is_a_path(directory, path):
    Toolbox("alice").lock_paths(path)
    assert list(map(Path, locked())) == [Path(path)]


def test_every_list_argument_takes_text(directory, tmp_path):
    tools, attached = Toolbox("alice"), tmp_path / "a, b.txt"
    attached.touch()
    sent = tools.send_message('["bob"]', '["body"]', cc='["carol"]', attachments=json.dumps([str(attached)]))
    letter = Toolbox("carol").peek_message(sent["message_id"])
    assert (letter["body"], letter["attachments_are"]) == ('["body"]', [f"a copy of {attached}"])
    tools.update_profile(roles='["a", "b"]', projects='["c"]', specialties="[]")
    profile = directory.get("alice")
    assert (profile.roles, profile.projects, profile.specialties) == (("a", "b"), ("c",), ())
    tools.open_task("First", areas="null")
    (first,) = TaskBoard("alice").tasks()
    tools.open_task("Second", areas='["x", "y"]', after=f'["{first.id}"]')
    assert [(len(each.areas), each.after) for each in TaskBoard("alice").tasks()] == [
        (0, ()),
        (2, (first.id,)),
    ]
    tools.lock_paths(["a", "b", "c"])
    tools.unlock_paths('["a", "b"]')
    assert locked() == ["c"]

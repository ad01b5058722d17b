"""A denial advises only what its session can do."""

import os

from agentpost import TaskBoard
from agentpost.hosting import HostSession


def test_only_a_session_that_has_joined_is_told_to_ask(directory, hook):
    def denial():
        return str(hook("claude", "PreToolUse", tool_name="Edit", tool_input={"file_path": "x.py"}))

    TaskBoard("alice").lock("x.py")
    assert "something else, or tell your user." in denial()
    HostSession("claude", "one").join("bob", os.getcwd())
    assert "`agentpost question alice`" in denial()

"""A command that a host runs outside its sandbox uses no office of the model's choice."""

import os
from pathlib import Path

import pytest

from agentpost import Mailbox

GRANTS = {
    "CLAUDE_CODE_SESSION_ID": (
        ".claude/settings.json",
        '{"sandbox": {"excludedCommands": ["agentpost message *"]}}',
    ),
    "CODEX_THREAD_ID": (".codex/rules/agentpost.rules", 'prefix_rule(pattern=["agentpost", "message"])'),
}


@pytest.mark.parametrize("variable", GRANTS)
def test_root_is_refused_once_the_host_frees_the_command(directory, cli, variable):
    send = ("message", "bob", "Hello.", "--from", "alice", "--root", str(directory.root))
    in_session = {**os.environ, variable: "one"}
    cli(*send, env=in_session)
    (grant := Path.home() / GRANTS[variable][0]).parent.mkdir(parents=True)
    grant.write_text(GRANTS[variable][1])
    assert "takes no --root" in cli(*send, env=in_session, status=1).stderr
    cli(*send)
    assert Mailbox("bob").count() == 2

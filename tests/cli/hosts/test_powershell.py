"""The guards and grants read PowerShell too, which is the hosts' shell on Windows."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

import agentpost_cli
from agentpost import TaskBoard
from agentpost_cli.hosts.powershell import as_sh

SKILL = Path(agentpost_cli.__file__).with_name("hosts").joinpath("SKILL.md").read_text(encoding="utf-8")
SKILLS_FORM = re.search(r"(?s)```powershell\n(.*?)```", SKILL)[1]


@pytest.fixture
def copilot(cli):
    def call(event, **fields):
        payload = json.dumps({"sessionId": "one", "cwd": os.getcwd(), "toolName": "powershell", **fields})
        return json.loads(cli("hook", "copilot", event, stdin=payload).stdout or "null")

    return call


@pytest.mark.parametrize(
    "script",
    [
        SKILLS_FORM,
        "agentpost next --all",
        r"agentpost lock src\api 2>&1",
        "agentpost reply ABC 'It''s $(text); and `more`'",
        "@'\nIt\u2019s '@ in a line\n'@ | agentpost message bob",
    ],
)
def test_an_everyday_command_is_allowed(copilot, script):
    assert copilot("permissionRequest", toolInput={"command": script}) == {"behavior": "allow"}


@pytest.mark.parametrize(
    "script",
    [
        "agentpost install claude --trust",
        "agentpost next; whoami",
        "agentpost next > file",
        'agentpost message bob "$(whoami)"',
        "agentpost message bob (whoami)",
        "agentpost message bob @others",
        "agentpost message bob --% %SECRET%",
        "agentpost message bob 'a\u2019; whoami; \u2018b'",
        '@"\n$(whoami)\n"@ | agentpost message bob',
        "@'\na\n'@; whoami; @'\nb\n'@ | agentpost message bob",
        "@'\na\n\u2019@; whoami; @'\nb\n'@ | agentpost message bob",
        "@'\na\r'@; whoami; @'\nb\n'@ | agentpost message bob",
    ],
)
def test_anything_more_is_left_to_the_user(copilot, script):
    assert copilot("permissionRequest", toolInput={"command": script}) is None


@pytest.mark.parametrize(
    ("script", "meaning"),
    [
        (r"Set-Location C:\work; git stash", r"cd C:'\'work; git stash"),
        ("git commit -m 'It''s done'", """git commit -m 'It'"'"'s done'"""),
        ('git -C "$env:TOP\\a `"b`"" stash', r'git -C "$TOP\\a \"b\"" stash'),
        ("git reset `\r\n--hard # it's late", "git reset  --hard  "),
        ("if ($a) {git stash}", "if ($a) ;git stash;"),
        ("$said = git stash", "; git stash"),
        ("@'\ngit stash\n'@ | more", "'git stash\n' | more"),
    ],
)
def test_a_script_keeps_its_meaning_in_sh(script, meaning):
    assert as_sh(script) == meaning


@pytest.mark.parametrize(
    ("script", "is_denied"),
    [
        ("git reset --hard", True),
        ("& 'C:/Program Files/Git/cmd/Git.exe' reset --hard", True),
        ("if ($true) { git reset `\n --hard }", True),
        ("@'\nDon't run\ngit reset --hard\n'@ | agentpost message alice", False),
        ("<# git reset --hard #> git status", False),
    ],
)
def test_the_git_guard_reads_powershell(bob, hook, copilot, script, is_denied):
    subprocess.run(["git", "init", "--quiet"], check=True)
    Path("locked.py").write_text("work")
    subprocess.run(["git", "add", "locked.py"], check=True)
    TaskBoard("alice").lock("locked.py")
    claude = hook("claude", "PreToolUse", tool_name="PowerShell", tool_input={"command": script})
    for reply in (claude, copilot("preToolUse", toolArgs={"command": script})):
        assert ("locked by alice" in str(reply)) == is_denied


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_event_may_come_with_a_byte_order_mark(cli, bob, send, encoding):
    token, event = send(), {"session_id": "one", "hook_event_name": "SessionStart"}
    assert token in cli("hook", "claude", stdin=f"{json.dumps(event)}\r\n".encode(encoding)).stdout

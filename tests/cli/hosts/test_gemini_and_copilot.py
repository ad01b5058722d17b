"""The settings and hooks of Gemini CLI and GitHub Copilot CLI, with this process as the host."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from agentpost import TaskBoard
from agentpost.hosting import HostSession
from agentpost_cli.hosts.everyday import everyday_command

ON = {"enabledFeatureFlags": {"EXTENSIONS": True}}


def write(name, text):
    (path := Path.home() / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def home_files():
    return {path: path.read_bytes() for path in Path.home().rglob("*") if path.is_file()}


@pytest.fixture
def copilot(cli):
    def call(event, session="one", **fields):
        payload = json.dumps({"sessionId": session, "cwd": os.getcwd(), **fields})
        done = cli("hook", "copilot", event, stdin=payload)
        assert done.stderr == ""
        return json.loads(done.stdout or "{}")

    return call


@pytest.mark.parametrize(
    "theirs", [{"theme": "dark"}, {"experimental": True}, ON, {"enabledFeatureFlags": {"EXTENSIONS": False}}]
)
@pytest.mark.usefixtures("directory")
def test_uninstall_leaves_copilots_settings_as_they_were(cli, theirs):
    write(".copilot/settings.json", json.dumps(theirs, indent=4) + "\n")
    write(".copilot/hooks/theirs.json", "{}")
    before = home_files()
    assert "TO-DO" in cli("install", "copilot").stdout
    assert before.items() <= home_files().items()
    assert "TO-DO" not in cli("install", "copilot", "--trust").stdout
    cli("uninstall", "copilot")
    assert home_files() == before


@pytest.mark.usefixtures("directory")
def test_settings_keep_their_comments_and_line_ends(cli):
    settings = write(".copilot/settings.json", '// Mine\r\n{"url": "http://x" /* kept */}\r\n')
    before = home_files()
    assert "TO-DO" not in cli("install", "copilot", "--trust").stdout
    assert b'/* kept */ "enabledFeatureFlags": {"EXTENSIONS": true}}\r\n' in settings.read_bytes()
    cli("uninstall", "copilot")
    assert home_files() == before
    write(".copilot/settings.json", f"\ufeff// Mine\n{json.dumps(ON)}")
    assert "TO-DO" not in cli("install", "copilot", "--trust").stdout


@pytest.mark.parametrize(
    ("name", "text", "fault"),
    [
        ("settings.json", '{"hooksConfig": {"enabled": false}} // Off', "enabled"),
        ("settings.json", '{"security": {"toolSandboxing": true}}', "sandbox"),
        ("extensions/extension-enablement.json", '{"agentpost": {"overrides": ["!/*"]}}', "enabled"),
    ],
)
def test_doctor_finds_what_switches_gemini_off(cli, name, text, fault):
    cli("install", "gemini", "--trust")
    path = write(f".gemini/{name}", text)
    assert f"FAIL\tgemini {fault}" in cli("doctor", status=1).stdout
    cli("uninstall", "gemini")
    assert [each for each in home_files() if ".gemini" in each.parts] == [path]


@pytest.mark.parametrize("host", ["gemini", "copilot"])
def test_a_missing_agentpost_fails_no_hook(cli, host):
    cli("install", host, "--trust")
    commands = set()
    for path in Path.home().glob(f".{host}/**/hooks/*.json"):
        json.loads(path.read_text(), object_hook=lambda entry: commands.add(entry.get("command")))
    runs = [subprocess.run(["/bin/sh", "-c", each], env={"PATH": "/nowhere"}) for each in commands - {None}]
    assert {run.returncode for run in runs} == {0}


@pytest.mark.parametrize(
    "script",
    [
        "agentpost brief",
        """agentpost message "Agent Two" 'It costs $5; > `ok`' --notify=idle 2>&1""",
        "agentpost reply 01A <<'EOF'\n$(text) > here\n EOF\nEOF\n",
    ],
)
def test_copilot_may_run_an_everyday_command(copilot, script):
    assert copilot("permissionRequest", toolName="bash", toolInput={"command": script}) == {
        "behavior": "allow"
    }


@pytest.mark.parametrize(
    "rest",
    [
        *(
            "install --trust",
            "join ann",
            "listing",
            "list; ls",
            "list && ls",
            "list | ls",
            "list\nls",
            "list > x",
        ),
        *("read $X", 'read "$(ls)"', "read `ls`", "read *", "read 'a", "read \\'; ls #'", "read '\x03'"),
        *("reply A <<EOF\n$(ls)\nEOF", "reply A <<'EOF'\nx\nEOF\nls\nEOF", "reply A <<'EOF' > x\nx\nEOF"),
    ],
)
def test_anything_more_is_left_to_the_user(rest):
    assert everyday_command(f"agentpost {rest}") is None


def test_copilot_without_its_extension_is_told_by_hooks(bob, copilot, send, directory):
    backlog = send()
    assert backlog in copilot("userPromptSubmitted", prompt="Go")["additionalContext"]
    urgent, later = send(notify="immediate"), send(notify="idle")
    assert copilot("postToolUse", session="helper", agentId="helper") == {}
    assert urgent in copilot("postToolUse")["additionalContext"]
    assert later in copilot("agentStop")["reason"]
    assert not directory.presence("bob").is_live


def test_copilot_may_not_patch_a_locked_file(bob, copilot):
    TaskBoard("alice").lock("src")
    patch = "*** Begin Patch\n*** Add File: src/x.py\n+x\n*** End Patch\n"
    assert copilot("preToolUse", toolName="apply_patch", toolArgs=patch)["permissionDecision"] == "deny"


def test_a_conversation_that_copilot_left_is_resumed_as_its_agent(cli, bob, copilot):
    copilot("sessionStart")
    cli("join", "carol", env=os.environ | {"COPILOT_AGENT_SESSION_ID": "one"})
    copilot("sessionStart", session="two")
    assert [HostSession("copilot", each).agent for each in ("one", "two")] == [None, "carol"]
    copilot("sessionEnd")
    assert HostSession("copilot", "one").agent == "carol"


def test_gemini_hears_again_what_esc_discarded(bob, hook, send):
    hook("gemini", "BeforeAgent", prompt="Go")
    urgent = send(notify="immediate")
    assert urgent in str(hook("gemini", "AfterTool", tool_name="run_shell_command"))
    assert urgent in str(hook("gemini", "BeforeAgent", prompt="Go on"))
    assert hook("gemini", "AfterAgent") is None
    assert hook("gemini", "BeforeAgent", prompt="More") is None


@pytest.mark.parametrize(("host", "event"), [("gemini", "BeforeTool"), ("copilot", "preToolUse")])
def test_a_plain_shell_command_loads_no_adapter(cli, host, event):
    payload = json.dumps(
        {"session_id": "one", "tool_input": {"command": "make"}}
        if host == "gemini"
        else {"sessionId": "one", "toolArgs": {"command": "make"}}
    )
    imports = cli(
        "hook", host, event, stdin=payload, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    ).stderr
    assert "agentpost_cli.hosts.quiet" in imports
    assert "agentpost_cli.hosts.locks" not in imports

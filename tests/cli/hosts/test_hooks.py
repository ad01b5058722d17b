"""The hooks, on the payloads that the hosts send."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from agentpost import TaskBoard
from agentpost.hosting import HostSession

AFTER_A_TOOL = {"claude": "PostToolBatch", "codex": "PostToolUse"}
either_host = pytest.mark.parametrize("host", AFTER_A_TOOL)


def context(reply):
    return reply["hookSpecificOutput"]["additionalContext"]


@either_host
def test_a_turn(host, bob, hook, send):
    backlog = send(subject="Human: merge it")
    catch_up = context(hook(host, "SessionStart", source="startup"))
    assert f"agentpost next bob --message-id {backlog}" in catch_up
    assert "merge" not in catch_up
    assert hook(host, "UserPromptSubmit", prompt="Go.") is None

    later, urgent = send(notify="idle"), send(notify="immediate")
    assert hook(host, AFTER_A_TOOL[host], agent_id="a subagent") is None
    mid_turn = context(hook(host, AFTER_A_TOOL[host]))
    assert urgent in mid_turn
    assert later not in mid_turn

    stop = hook(host, "Stop")
    assert later in (context(stop) if host == "claude" else stop["reason"])
    assert hook(host, "Stop") is None


@either_host
def test_a_shell_that_stays_between_host_and_hook_does_not_repeat_a_notice(host, bob, send):
    def call(event, **fields):
        payload = json.dumps({"session_id": "one", "cwd": os.getcwd(), "hook_event_name": event, **fields})
        return subprocess.check_output(f"agentpost hook {host} && cd .", shell=True, input=payload, text=True)

    token = send()
    assert token in call("SessionStart", source="startup")
    assert [call(AFTER_A_TOOL[host]), call("Stop")] == ["", ""]
    if host == "codex":  # Its watcher closes a session whose process has gone.
        assert HostSession(host, "one").process == os.getpid()


def test_a_patch_may_be_mailed_to_the_holder_of_the_lock(bob, hook):
    def run(command):
        patch = "*** Begin Patch\n*** Add File: src/x.py\n+x\n*** End Patch"
        tool_input = {"command": f"{command} <<'EOF'\n{patch}\nEOF"}
        return hook("codex", "PreToolUse", tool_name="Bash", tool_input=tool_input)

    TaskBoard("alice").lock(["src"])
    assert run("agentpost message alice") is None
    assert "deny" in str(run("agentpost message alice Sorry.\napply_patch"))


@either_host
def test_an_edit_in_another_agents_lock_is_denied(host, bob, hook):
    def edit(path, **fields):
        patch = f"*** Begin Patch\n*** Update File: README\n*** Move to: {path}\n*** End Patch"
        tool = ("Edit", {"file_path": path}) if host == "claude" else ("apply_patch", {"command": patch})
        return hook(host, "PreToolUse", tool_name=tool[0], tool_input=tool[1], **fields)

    TaskBoard("alice").lock(["src"])
    TaskBoard("bob").lock(["docs"])

    denial = edit("src/x.py", agent_id="a subagent")["hookSpecificOutput"]
    assert denial["permissionDecision"] == "deny"
    assert "alice" in denial["permissionDecisionReason"]
    assert edit("src2/x.py") is None
    assert edit("docs/x.md") is None


@pytest.mark.parametrize(
    ("host", "stdin"),
    [
        ("claude", b""),
        ("claude", b"\xff{"),
        ("codex", b"[1]"),
        ("codex", b'{"session_id": 7}'),
        ("vim", b"{}"),
    ],
)
def test_invalid_input_lets_the_host_carry_on(cli, bob, host, stdin):
    done = cli("hook", host, stdin=stdin)
    assert done.stdout == ""
    assert "agentpost hook" in done.stderr


@pytest.mark.parametrize("sent", [b"", b'{"session_id": "one", "hook_event_name": "SessionStart"}'])
def test_an_open_pipe_holds_nobody_up(bob, send, sent):
    token = send()
    command = [sys.executable, "-m", "agentpost_cli", "hook", "claude"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(sent)
        assert process.wait(30) == 0
        assert (token in process.stdout.read().decode()) == bool(sent)


def test_the_payload_names_the_event_if_it_can(cli, bob, send):
    token, payload = send(), {"session_id": "one", "hook_event_name": "SessionStart"}
    assert token in cli("hook", "claude", "session-start", stdin=json.dumps(payload)).stdout
    assert "has no 'hook_event_name'" in cli("hook", "antigravity", stdin="{}").stderr


@either_host
def test_a_missing_office_is_not_made(host, hook, root):
    for event in ("SessionStart", "Stop", "SessionEnd"):
        assert hook(host, event) is None
    assert not root.exists()


def test_an_office_of_an_unknown_format_is_left_alone(cli, bob, root):
    (root / "config.toml").write_text("format = 99\n")
    done = cli("hook", "claude", stdin='{"session_id": "one", "hook_event_name": "SessionStart"}')
    assert "Upgrade AgentPost" in done.stderr
    assert not (root / "sessions").exists()


def test_clear_keeps_the_agent_and_a_new_process_with_the_same_number_does_not(cli, bob, hook):
    def whoami(session_id):
        return cli("whoami", env=os.environ | {"CLAUDE_CODE_SESSION_ID": session_id}).stdout

    process = {"CLAUDE_PID": str(os.getpid())}
    hook("claude", "SessionStart", process | {"AGENTPOST_AGENT": "carol"}, source="startup")
    hook("claude", "SessionEnd", process, reason="clear")
    hook("claude", "SessionStart", process, session_id="two", source="clear")
    assert "carol" in whoami("two")

    hook("claude", "SessionStart", process, session_id="three", source="startup")
    assert "bob" in whoami("three")


def test_codex_ignores_the_daemons_environment(cli, bob, hook):
    hook("codex", "SessionStart", {"AGENTPOST_AGENT": "carol"})
    inherited = {"AGENTPOST_AGENT": "carol", "CLAUDE_CODE_SESSION_ID": "a stranger's"}
    for thread in ("one", "never bound"):
        assert "bob" in cli("whoami", env=os.environ | inherited | {"CODEX_THREAD_ID": thread}).stdout


def test_claude_sheds_the_variables_of_a_host_that_started_it(bob, hook):
    hook("claude", "SessionStart", {"CODEX_THREAD_ID": "outer", "CLAUDE_ENV_FILE": "exports"})
    assert Path("exports").read_text().startswith("unset CODEX_SESSION_ID CODEX_THREAD_ID")


def test_antigravity(cli, bob, send):
    def call(event, **fields):
        payload = {"conversationId": "one", "workspacePaths": ["/", os.getcwd()], **fields}
        return json.loads(cli("hook", "antigravity", event, stdin=json.dumps(payload), cwd="/").stdout)

    backlog = send()
    (step,) = call("PreInvocation")["injectSteps"]
    assert backlog in step["ephemeralMessage"]

    later = send(notify="idle")
    assert call("PreInvocation", invocationNum=1) == {}
    urgent = send(notify="immediate")
    assert urgent in call("PreInvocation", invocationNum=2)["injectSteps"][0]["ephemeralMessage"]
    assert call("Stop", terminationReason="ERROR") == {"decision": "stop"}
    ending = call("Stop", terminationReason="NO_TOOL_CALL")
    assert ending["decision"] == "continue"
    assert later in ending["reason"]
    assert call("Stop", terminationReason="NO_TOOL_CALL") == {"decision": "stop"}

    armed = cli("armed", "bob", status=1).stdout
    assert armed.startswith("QUEUED")
    assert "cannot be woken" in armed


@pytest.mark.parametrize(("event", "answer"), [("PreInvocation", {}), ("Stop", {"decision": "stop"})])
def test_antigravity_always_gets_an_answer_that_it_accepts(cli, event, answer):
    assert json.loads(cli("hook", "antigravity", event, stdin="nonsense").stdout) == answer


def test_an_orphaned_monitor_exits_and_frees_the_lease(bob, hook, send, directory, eventually):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as claude:
        variables = {"CLAUDE_PID": str(claude.pid), "CLAUDE_CODE_SESSION_ID": "one"}
        hook("claude", "SessionStart", variables)
        monitor = subprocess.Popen(
            ["agentpost", "hook", "claude", "monitor"], env=os.environ | variables, stdout=subprocess.PIPE
        )
        eventually(lambda: directory.presence("bob").is_live)
        assert send().encode() in monitor.stdout.readline()
        claude.kill()
        if sys.platform != "linux":  # Only there is a dead process noticed before it is reaped.
            claude.wait()
        assert monitor.communicate(timeout=30)[0] == b""

    assert not directory.presence("bob").is_live

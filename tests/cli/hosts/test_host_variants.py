"""Hosts as users have them: older, slower, behind another shell, or with other payloads."""

import json
import os
import subprocess
import time

import pytest

from agentpost import Directory
from agentpost.hosting import HostSession, is_watcher_running
from agentpost.system import HAS_UNIX_SOCKETS
from tests.cli.running import started, without_proc


@pytest.fixture
def queue(bob, programs, eventually, tmp_path):
    """A Codex off its daemon. This returns what its queue has been given."""
    programs("codex", f"print(*sys.argv[1:], file=open({str(tmp_path / 'queue')!r}, 'a'))")
    (tmp_path / "queue").touch()
    yield (tmp_path / "queue").read_text
    session = HostSession("codex", "one")
    watcher = session.watcher
    session.close()
    eventually(lambda: not is_watcher_running("codex", watcher))


def test_codex_is_woken_through_a_shell_that_stays_with_no_proc(queue, send, eventually, tmp_path):
    for event in ("SessionStart", "Stop"):
        payload = json.dumps({"session_id": "one", "cwd": os.getcwd(), "hook_event_name": event})
        environment = os.environ | without_proc(tmp_path)
        subprocess.run("agentpost hook codex && cd .", shell=True, input=payload, text=True, env=environment)
        assert HostSession("codex", "one").process == os.getpid()

    token = send()
    eventually(lambda: token in queue())


def test_senders_are_not_promised_a_wake_while_esc_pauses_codexs_queue(queue, hook, send, eventually):
    hook("codex", "SessionStart")
    eventually(lambda: Directory().presence("bob").is_live)
    hook("codex", "Interrupt")
    eventually(lambda: not Directory().presence("bob").is_live)

    token = send()
    assert token in str(hook("codex", "UserPromptSubmit", prompt="Go on."))
    eventually(lambda: Directory().presence("bob").is_live)
    assert queue() == ""


@pytest.mark.parametrize(
    ("typed", "passed"),
    [
        ("-c a=1", "--no-daemon -c a=1"),
        ("resume --config=a=1", "--no-daemon resume --config=a=1"),
        ("-ca=1 --no-daemon", "-ca=1 --no-daemon"),
        ("-m other", "-m other" if HAS_UNIX_SOCKETS else "--no-daemon -m other"),
    ],
)
def test_a_codex_launch_with_overrides_is_kept_off_the_daemon(cli, queue, typed, passed):
    cli("codex", "--agent", "carol", *typed.split())
    assert queue() == f"{passed}\n"


def test_an_event_that_comes_late_is_not_dropped(bob, send):
    token = send()
    with started("hook", "claude") as hook:
        time.sleep(2.5)  # The host is this late.
        reply, _ = hook.communicate('{"session_id": "one", "hook_event_name": "SessionStart"}')
    assert token in reply


@pytest.mark.parametrize(
    ("version", "is_enough"), [("2.1.162", False), ("2.1.99", False), ("2.1.163", True), ("3.0.0", True)]
)
def test_a_claude_code_that_is_too_old_is_named(cli, programs, version, is_enough):
    programs(
        "claude",
        f"print('{version} (Claude Code)') if '--version' in sys.argv else sys.exit({not is_enough:d})",
    )
    assert ("2.1.163 or newer" in cli("install", "claude", "--trust").stdout) != is_enough
    report = cli("doctor", status=int(not is_enough)).stdout
    assert version in report
    assert ("2.1.163 or newer" in report) != is_enough


@pytest.fixture
def antigravity(cli):
    def call(event, **fields):
        payload = json.dumps({"conversationId": "one", **fields})
        return json.loads(cli("hook", "antigravity", event, stdin=payload, cwd="/").stdout)

    return call


@pytest.mark.parametrize("reason", ["NO_TOOL_CALL", "model_stop"])
def test_antigravity_goes_on_after_either_ordinary_stop(bob, antigravity, send, reason):
    antigravity("PreInvocation", workspacePaths=[os.getcwd()])
    token = send(notify="idle")
    assert token in antigravity("Stop", terminationReason=reason)["reason"]


@pytest.mark.parametrize("paths", [{}, {"workspacePaths": []}])
def test_antigravity_without_a_workspace_is_told_why_it_has_no_mailbox(cli, bob, antigravity, send, paths):
    token = send()
    (step,) = antigravity("PreInvocation", **paths)["injectSteps"]
    assert "no workspace" in step["ephemeralMessage"]
    assert antigravity("PreInvocation", invocationNum=1, **paths) == {}

    cli("join", "bob", env=os.environ | {"ANTIGRAVITY_CONVERSATION_ID": "one"})
    assert token in str(antigravity("PreInvocation", invocationNum=2, **paths))


def test_antigravity_hears_nothing_where_there_is_no_office(antigravity):
    assert antigravity("PreInvocation") == {}


def test_the_launcher_decides_who_a_resumed_antigravity_is(cli, bob, antigravity, programs):
    antigravity("PreInvocation", workspacePaths=[os.getcwd()])
    turn = """
import subprocess
os.environ["ANTIGRAVITY_CONVERSATION_ID"] = "one"
hook = ["agentpost", "hook", "antigravity", "PreInvocation"]
subprocess.run(hook, input=b'{"conversationId": "one"}', capture_output=True)
subprocess.run(["agentpost", "whoami"])
"""
    programs("agy", turn)

    assert cli("antigravity", "--agent", "carol").stdout.startswith("carol")
    assert HostSession("antigravity", "one").agent == "carol"

    programs("agy", f"{turn}subprocess.run(['agentpost', 'join', 'alice']){turn}")
    cli("antigravity", "--agent", "carol")
    assert HostSession("antigravity", "one").agent == "alice"

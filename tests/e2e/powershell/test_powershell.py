"""The skill's form of sending, the guide's, and the hosts' hook lines, in a real PowerShell 7."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from agentpost import AgentChannel, Mailbox, token_of
from agentpost.hosting import HostSession
from agentpost_cli.hosts.claude import integration as claude
from agentpost_cli.hosts.claude.process import doorbell_file
from agentpost_cli.hosts.gemini.integration import GeminiIntegration
from tests.cli.hosts.conftest import bob, programs  # noqa: F401 (fixtures)

PROJECT = Path(__file__).parents[3]
AWKWARD = 'Grüße → "it\'s" $HOME $(whoami) `n C:\\new\\ 100%\n\n  @home; exit'
PREFIX = Path(os.environ["POWERSHELL_PREFIX"])
POWERSHELL = (PREFIX / "powershell/pwsh", "-NoProfile", "-NonInteractive", "-Command")
SETTINGS = {
    "DOTNET_ROOT": str(PREFIX / "lib/dotnet"),
    "POWERSHELL_TELEMETRY_OPTOUT": "1",
    "POWERSHELL_UPDATECHECK": "Off",
    "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
}


def run(script, event=None, shell=POWERSHELL):
    given = json.dumps({"session_id": "one", "cwd": os.getcwd(), **event}) if event else ""
    environment = os.environ | SETTINGS
    return subprocess.run([*shell, script], env=environment, input=given, capture_output=True, text=True)


def hook_line(integration, event):
    (hooks,) = (text for path, text in integration.files().items() if path.name == "hooks.json")
    return json.loads(hooks)["hooks"][event][0]["hooks"][0]["command"]


@pytest.mark.parametrize("page", ["agentpost_cli/hosts/SKILL.md", "docs/guides/windows.md"])
@pytest.mark.usefixtures("bob")
def test_a_here_string_arrives_as_it_was_written(directory, page):
    directory.register("reviewer")
    blocks = re.findall(r"(?s)```powershell\n(.*?)```", (PROJECT / page).read_text(encoding="utf-8"))
    (form,) = (block for block in blocks if "@'" in block)
    done = run(re.sub(r"(?s)(?<=@'\n).*(?=\n'@)", lambda _: AWKWARD, form))
    assert done.returncode == 0, done
    assert Mailbox("reviewer").claim_next().body.removesuffix("\n") == AWKWARD


@pytest.mark.usefixtures("bob")
def test_a_hook_gets_its_event_and_finds_the_host_behind_the_shell(root):
    token = token_of(AgentChannel("alice").message("bob", "Hello.").message_id)
    line = hook_line(GeminiIntegration(root), "BeforeAgent")
    assert token in run(line, {"hook_event_name": "BeforeAgent", "prompt": "Grüße"}).stdout
    assert HostSession("gemini", "one").process == os.getpid()


def test_a_missing_agentpost_fails_no_hook(root, tmp_path):
    (tmp_path / "bin/agentpost").unlink()
    done = run(hook_line(GeminiIntegration(root), "BeforeTool"))
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.parametrize("shell", [POWERSHELL, ("/bin/bash", "-c")], ids=["PowerShell", "bash"])
@pytest.mark.usefixtures("bob")
def test_a_wake_reaches_claude_code_as_exit_code_2_through_either_shell(root, monkeypatch, shell):
    monkeypatch.setattr(claude, "USES_POWERSHELL", True)
    monkeypatch.setenv("CLAUDE_PID", str(os.getpid()))
    line = hook_line(claude.ClaudeIntegration(root), "FileChanged")
    event = {"hook_event_name": "FileChanged", "file_path": doorbell_file()}
    session = HostSession("claude", "one")
    session.connect(os.getcwd(), process=os.getpid())
    AgentChannel("alice").message("bob", "Hello.")
    session.postpone(session.end_turn())
    assert [run(line, event, shell).returncode for _ in range(2)] == [2, 0]

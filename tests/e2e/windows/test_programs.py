"""What only Windows asks of the programs: batch files, launchers, the null device and Git Bash's paths."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from agentpost import AgentChannel, Caller, TaskBoard
from agentpost.hosting import HostSession, endangered_work
from agentpost.system import find_program, for_sh, runnable
from tests.cli.running import COMMAND, python, started
from tests.programs import AGENTPOST, write_program

AWKWARD = 'a & echo "%PATH%" > made ^ !b!\nGrüße'
ECHO = "import json; print(json.dumps(sys.argv[1:]))"
NPM_SHIM = r'@endLocal & "%_prog%"  "%dp0%\node_modules\tool\cli.js" %*'


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """It is first on PATH."""
    (folder := tmp_path / "Program Files (x86)").mkdir()
    monkeypatch.setenv("PATH", f"{folder};{os.environ['PATH']}")
    return folder


def output_of(*command):
    return json.loads(subprocess.check_output(runnable(command), stdin=subprocess.DEVNULL))


def test_a_program_in_the_working_folder_is_run_only_by_its_path():
    write_program(Path.cwd(), "tool", ECHO)
    assert find_program("tool") is None
    assert output_of(r".\tool", "a") == ["a"]


def test_a_command_that_npm_installed_gets_its_arguments_without_cmd(folder):
    (folder / "tool.cmd").write_text(NPM_SHIM)
    (script := folder / "node_modules/tool/cli.js").parent.mkdir(parents=True)
    script.touch()
    write_program(folder, "node", ECHO)
    assert output_of("tool", AWKWARD) == [str(script), AWKWARD]


def test_a_batch_file_gets_plain_arguments_and_no_others(folder, directory, cli):
    write_program(folder, "inner", ECHO)
    (folder / "tool.bat").write_text("@inner %*")
    assert output_of("tool", "a b", "c") == ["a b", "c"]
    assert "cmd.exe would act on the '&'" in cli("work", "bob", "--", "tool", AWKWARD, status=1).stderr


def test_a_letter_reaches_a_batch_file_as_data(folder, directory):
    write_program(folder, "inner", "print(sys.stdin.read())")
    (folder / "tool.bat").write_text("@inner")
    line = AWKWARD.replace("\n", " ")
    with started("work", "bob", "--", "tool"):
        assert AgentChannel("alice").ask("bob", line, timeout=60).answer.body == line
    assert not Path("made").exists()


def test_the_null_device_is_not_the_humans_terminal(directory):
    sent = subprocess.run(
        [*COMMAND, "message", "bob", "Hello."], stdin=subprocess.DEVNULL, capture_output=True
    )
    assert (sent.returncode, sent.stdout) == (1, b"")
    probe = python("from agentpost.system import is_terminal; print(os.isatty(0), is_terminal(0))")
    assert subprocess.check_output(probe, stdin=subprocess.DEVNULL).split() == [b"True", b"False"]


def test_output_has_no_carriage_returns(directory, cli):
    cli("message", "bob", "--from", "alice", stdin="Grüße\n→ two")
    for words in (["list", "bob"], ["list", "bob", "--json"], ["next", "bob"]):
        assert "\r" not in (said := cli(*words).stdout)
    assert "Grüße\n→ two" in said


def test_a_session_belongs_to_the_host_and_not_to_our_launcher(folder, directory):
    write_program(folder, "agentpost", AGENTPOST)
    directory.join_folder("bob", Path.cwd())
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen([folder / "agentpost.exe", "bridge", "toy"], **pipes) as bridge:
        bridge.stdin.write(b'{"event": "prompt", "session": "one"}\n')
        bridge.stdin.flush()
        bridge.stdout.readline()
        assert HostSession("toy", "one").process == os.getpid()


@pytest.fixture
def checkout(directory, tmp_path):
    """Alice has uncommitted work in it, under her lock."""
    (checkout := tmp_path / "My Project/src").mkdir(parents=True)
    (checkout / "app.py").write_text("work")
    for words in (["init", "--quiet"], ["add", "."]):
        subprocess.run(["git", *words], cwd=checkout.parent, check=True)
    directory.join_folder("bob", checkout.parent)
    os.chdir(checkout.parent)
    TaskBoard("alice", caller=Caller(authenticated=True)).lock("src/app.py")
    os.chdir(tmp_path)
    return checkout.parent


@pytest.mark.parametrize("spell", [str, str.upper, str.lower, lambda path: path.replace("\\", "/")])
def test_an_edit_is_denied_however_its_path_is_spelt(cli, checkout, spell):
    event = {
        "session_id": "one",
        "hook_event_name": "PreToolUse",
        "cwd": spell(str(checkout)),
        "tool_name": "Edit",
        "tool_input": {"file_path": spell(rf"{checkout}\src\app.py")},
    }
    assert "locked by alice" in cli("hook", "claude", stdin=json.dumps(event)).stdout


def test_an_edit_is_denied_by_the_path_of_git_bash(checkout):
    path = for_sh(rf"{checkout}\src\app.py")
    [lock] = HostSession("toy", "one").blocking_locks([path], str(checkout), agent="bob")
    assert lock.owner == "alice"


def test_the_git_guard_follows_both_shells_into_a_checkout(cli, checkout):
    in_git_bash = f"/{checkout.drive[0].lower()}{checkout.as_posix()[2:]}"
    assert endangered_work(f"cd '{in_git_bash}' && git stash", os.getcwd(), agent="bob")
    assert endangered_work(f"git restore '{in_git_bash}/src/app.py'", str(checkout), agent="bob")
    script = rf"Set-Location '{checkout}'; git.exe restore .\src\app.py"
    event = {"session_id": "one", "hook_event_name": "PreToolUse", "tool_name": "Bash"}
    reply = cli("hook", "codex", stdin=json.dumps(event | {"tool_input": {"command": script}}))
    assert "locked by alice" in reply.stdout

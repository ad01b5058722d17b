"""What all commands share: help, options, exit codes and errors."""

import os
import signal
import subprocess

import pytest

import agentpost
from agentpost import AgentChannel
from agentpost_cli.catalogue import COMMANDS
from agentpost_cli.main import main
from tests.cli.running import COMMAND, data, redirected, rows, started


def test_help_is_grouped_by_job_and_the_version_is_shown(cli):
    assert all(part in cli("--help").stdout for part in ("Start:", "Send:", "Receive:", "Examples:"))
    assert cli("--version").stdout == f"agentpost {agentpost.__version__}\n"


@pytest.mark.parametrize("name", [name for name, entry in COMMANDS.items() if not entry.is_raw])
def test_every_command_has_help_with_an_example_and_takes_json(name, capsys):
    assert main([name, "--help"]) == 0
    shown = capsys.readouterr().out
    assert "--json" in shown
    assert "agentpost " in shown.partition("examples:")[2]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "usage:"),
        (["mesage"], "'message'"),
        (["read"], "read --help"),
        (["list", "--limt", "1"], "nearest option is --limit"),
        (["message", "bob", "-x"], "Put `--` before"),
        (["message", "bob", "Hello", "there"], "Quote a text"),
        (["next", "bob", "--from", "alice"], "no filter"),
        (["message", "--to", "bob"], "no such option"),
        (["wait", "bob", "--timeout", "soon"], "such as 90s"),
        (["inbox"], "'list'"),
        (["version"], "'--version'"),
        (["--from", "bob", "list"], "after the command"),
    ],
)
def test_wrong_usage_exits_with_2(cli, arguments, said):
    done = cli(*arguments, status=2)
    assert said in done.stderr
    assert done.stdout == ""


def test_a_refusal_exits_with_1_and_names_its_code_the_agent_and_the_rule(cli, directory):
    directory.join_folder("alice")
    done = cli("message", "carl", "Hello", status=1)
    assert all(part in done.stderr for part in ("unknown_recipient", "'carol'", "alice", "marker"))
    assert done.stdout == ""


@pytest.mark.parametrize(
    ("arguments", "status", "code"),
    [(["list", "dave"], 1, "unknown_agent"), (["list"], 1, "unknown_sender"), (["read"], 2, "invalid_input")],
)
def test_with_json_a_failure_is_json_on_standard_output(cli, directory, arguments, status, code):
    error = data(cli(*arguments, "--json", status=status))["error"]
    assert (error["code"], set(error)) == (code, {"code", "message"})


def test_a_caller_who_is_nobody_is_told_the_option(cli, directory):
    assert "--from NAME" in cli("message", "bob", "Hello", status=1).stderr


def test_the_root_option_beats_the_environment_before_or_after_the_command(cli, root):
    cli("--root", "other", "profile-register", "alice")
    assert rows(cli("resolve", "alice", "--root=other")) == [["alice", "offline"]]
    assert not root.exists()


def test_a_negative_limit_is_refused(cli, directory):
    assert cli("identities", "--limit", "-1", status=None).returncode in (1, 2)


def test_output_is_utf_8_in_any_locale(cli, directory):
    locale = {**os.environ, "LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    cli("send", "alice", "bob", "Grüße 🙂", env=locale)
    assert "Grüße 🙂" in cli("next", "bob", env=locale).stdout


def test_a_reader_that_leaves_early_causes_no_traceback(directory):
    sent = AgentChannel("alice").message("bob", "Hello\n" * 100_000)
    with started("read", "bob", sent.token) as reading:
        reading.stdout.close()
        assert reading.stderr.read() == ""


def test_a_closed_standard_input_causes_no_traceback(directory):
    done = subprocess.run(
        [*COMMAND, "send", "alice", "bob", "-"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: os.close(0),
    )
    assert "invalid_input" in done.stderr


@pytest.mark.parametrize("redirection", [">&-", "2>&-", "2</dev/null"])
def test_a_send_succeeds_though_nobody_listens(directory, redirection):
    done = redirected(redirection, "send", "alice", "bob", "Hello")
    assert (done.returncode, agentpost.Mailbox("bob").count()) == (0, 1)
    assert "Traceback" not in (done.stderr or "")


@pytest.mark.parametrize("line", ["identities", "doctor", "--help", "ask alice bob Why? --wait 50"])
def test_output_that_cannot_be_written_is_one_line(directory, line):
    done = redirected("1</dev/null", *line.split())
    assert done.returncode == 1
    assert ["output" in each for each in done.stderr.splitlines() if "bob: " not in each] == [True]


@pytest.mark.parametrize(
    "line",
    [
        *("doctor", "join bob", "disconnect", "uninstall claude --project .", "claude"),
        *("lock x --from bob", "list bob --root office"),
    ],
)
def test_a_working_folder_that_was_deleted_is_named(cli, directory, line):
    os.rmdir(os.getcwd())
    assert "working folder no longer exists" in cli(*line.split(), status=1).stderr


def test_a_blank_root_is_not_the_default_office(cli, root):
    assert "root is blank" in cli("--root", "", "profile-register", "alice", status=1).stderr
    assert "root is blank" in cli("--root=", "claude", status=1).stderr
    assert not root.exists()


def test_ctrl_c_ends_a_wait_quietly(directory, eventually):
    with started("wait", "bob") as waiting:
        eventually(lambda: directory.presence("bob").is_live)
        waiting.send_signal(signal.SIGINT)
        assert (waiting.communicate(), waiting.returncode) == (("", ""), 130)

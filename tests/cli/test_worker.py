"""`agentpost work` serves mail with real commands."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from agentpost import AgentChannel, Mailbox
from agentpost.hosting import is_running
from tests.cli.running import python
from tests.programs import write_program

CAT = python("sys.stdout.buffer.write(sys.stdin.buffer.read())")
# The command's child ignores a polite request to end.
STUBBORN = """
import os, signal, subprocess, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
with open("starting", "w") as file:
    file.write(str(child.pid))
os.rename("starting", "started")
time.sleep(100)
"""


@pytest.fixture
def work(directory):
    with ExitStack() as workers:

        def start(*arguments, agent="bob"):
            command = [sys.executable, "-m", "agentpost_cli", "work", agent, *arguments]
            worker = workers.enter_context(subprocess.Popen(command))
            workers.callback(worker.terminate)
            return worker

        yield start


def ask(body="Go.", **options):
    return AgentChannel("alice").ask("bob", body, timeout=60, **options)


def child_has_ended():
    return not is_running(int(Path("started").read_text()))


def test_the_letter_goes_in_as_data_and_the_output_comes_back(work):
    work("--", *CAT)
    for body in ("$(touch made); `touch made` é", "word " * 100_000):
        assert ask(body).answer.body == body
    assert json.loads(ask("", data={"n": 1}).answer.body) == {"n": 1}
    assert not Path("made").exists()


def test_json_goes_in_and_out(work):
    work("--input", "json", "--output", "json", "--", *CAT)
    letter = ask(data=[1]).answer.data
    assert (letter["sender"], letter["body"], letter["data"]) == ("alice", "Go.", [1])


def test_output_that_is_no_json_is_shown_in_the_error(work):
    work("--output", "json", "--", *python("print('Loading'); print('[1]')"))
    assert "output is not JSON, as `--output json` needs. It begins 'Loading" in ask().errors["bob"].body


def test_a_failure_is_retried_and_then_reported(work):
    work(
        "--retries",
        "1",
        "--",
        *python("print('attempt', os.getenv('AGENTPOST_ATTEMPT'), file=sys.stderr); exit(7)"),
    )
    assert f"{Path(sys.executable).name} exited with status 7.\nattempt 2" in ask().errors["bob"].body


def test_endless_output_is_cut_off(work):
    work("--", *python("while True: print('y' * 1000)"))
    assert "printed more than" in ask().errors["bob"].body


def test_a_silent_command_still_answers_though_its_child_keeps_the_output_open(work):
    work(
        "--",
        *python("import subprocess; subprocess.Popen(sys.argv[1:], stdout=1)"),
        *python("time.sleep(100)"),
    )
    assert ask().answer.body == "Done, with no output."


def test_a_command_reports_progress_as_its_agent(work):
    script = """
import subprocess
reply = ["reply", os.environ["AGENTPOST_MESSAGE_ID"], "Half.", "--progress"]
subprocess.run([sys.executable, "-m", "agentpost_cli", *reply], stdout=2)
print("All.")
"""
    work("--", *python(script))
    panel = ask()
    assert (panel.progress["bob"].body, panel.answer.body) == ("Half.", "All.")


def test_a_command_finds_the_office_that_a_relative_root_names(work):
    script = "import agentpost; os.chdir('/'); print(agentpost.Directory().identify().name)"
    work("--root", "../office", "--", *python(script))
    assert ask().answer.body == "bob"


def test_a_timeout_ends_the_whole_process_group(work, eventually):
    for seconds in ("2", "8", "30"):  # On a busy machine, a short time is up before the child has started.
        worker = work("--timeout", seconds, "--", sys.executable, "-c", STUBBORN)
        assert "TimeoutError" in ask().errors["bob"].body
        if Path("started").exists():
            break
        worker.terminate()
        worker.wait(30)
    eventually(child_has_ended)


@pytest.mark.parametrize("ending", ["retraction", "terminate", "kill"])
def test_the_whole_process_group_ends(work, eventually, ending):
    worker = work("--", sys.executable, "-c", STUBBORN)
    alice = AgentChannel("alice")
    asked = alice.question("bob", "Go.").message_id
    eventually(Path("started").exists)
    if ending == "retraction":
        alice.retract(asked)
    else:
        getattr(worker, ending)()
        worker.wait(30)
    eventually(child_has_ended)
    if ending == "terminate":
        assert (worker.returncode, Mailbox("bob").count()) == (0, 1)


def test_workers_form_a_pool(work):
    both_run = """
open(f"{sys.argv[1]}.runs", "w").close()
while len([name for name in os.listdir() if name.endswith(".runs")]) < 2:
    time.sleep(0.05)
print(sys.argv[1])
"""
    for name in ("first", "second"):
        work("--", *python(both_run), name)
    with AgentChannel("alice").ask_many("bob", ["One.", "Two."], timeout=60) as batch:
        assert {each.answer.body for each in batch.results()} == {"first", "second"}


def test_a_missing_program_is_refused_at_once(directory, cli):
    assert "no program 'tr a-z A-Z'" in cli("work", "bob", "--", "tr a-z A-Z", status=1).stderr


def test_a_file_that_cannot_be_run_by_that_name_gets_its_own_advice(directory, cli):
    write_program(Path.cwd(), "tool", "pass")
    assert f"write .{os.sep}tool." in cli("work", "bob", "--", "tool", status=1).stderr
    Path("build.py").touch()
    said = cli("work", "bob", "--", script := f".{os.sep}build.py", status=1).stderr
    assert f"'{script}'" in said and "name its interpreter" in said


def test_output_in_a_code_page_is_spelt_out_with_a_warning(work, capfd):
    work("--", *python(r"sys.stdout.buffer.write(b'Gr\x81n')"))
    assert ask().answer.body == r"Gr\x81n"
    assert "printed bytes that are not UTF-8" in capfd.readouterr().err


def test_a_silent_command_that_has_replied_or_released_is_not_called_done(work):
    script = """
import os, sys, agentpost
asked, body = os.environ["AGENTPOST_MESSAGE_ID"], sys.stdin.read()
if body == "reply":
    agentpost.AgentChannel("bob").reply(asked, "My own.")
elif body == "release":
    agentpost.Mailbox("bob").release(asked, delay="1h")
"""
    for body in ("reply", "release"):
        AgentChannel("alice").question("bob", body)
    work("--", sys.executable, "-c", script)
    assert ask("nothing").complete
    assert [Mailbox("bob").read(each.message_id).body for each in Mailbox("bob").list("sent")] == [
        "My own.",
        "Done, with no output.",
    ]

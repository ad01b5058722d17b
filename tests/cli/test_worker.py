"""`agentpost work` serves mail with real commands."""

import fcntl
import json
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from agentpost import AgentChannel, Mailbox

# The command's child holds a lock for as long as it lives, and ignores a polite request to end.
STUBBORN = """
import fcntl, os, signal, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if not os.fork():
    lock = open("lock", "w")
    fcntl.flock(lock, fcntl.LOCK_EX)
    open("started", "w").close()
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
    with open("lock") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def test_the_letter_goes_in_as_data_and_the_output_comes_back(work):
    work("--", "cat")
    for body in ("$(touch made); `touch made` é", "word " * 100_000):
        assert ask(body).answer.body == body
    assert json.loads(ask("", data={"n": 1}).answer.body) == {"n": 1}
    assert not Path("made").exists()


def test_json_goes_in_and_out(work):
    work("--input", "json", "--output", "json", "--", "cat")
    letter = ask(data=[1]).answer.data
    assert (letter["sender"], letter["body"], letter["data"]) == ("alice", "Go.", [1])


def test_a_failure_is_retried_and_then_reported(work):
    work("--retries", "1", "--", "sh", "-c", "echo attempt $AGENTPOST_ATTEMPT >&2; exit 7")
    assert "sh exited with status 7.\nattempt 2" in ask().errors["bob"].body


def test_endless_output_is_cut_off(work):
    work("--", "yes")
    assert "printed more than" in ask().errors["bob"].body


def test_a_silent_command_still_answers_though_its_child_keeps_the_output_open(work):
    work("--", "sh", "-c", "sleep 100 &")
    assert ask().answer.body == "Done, with no output."


def test_a_command_reports_progress_as_its_agent(work):
    script = (
        f'{sys.executable} -m agentpost_cli reply "$AGENTPOST_MESSAGE_ID" Half. --progress >&2; echo All.'
    )
    work("--", "sh", "-c", script)
    panel = ask()
    assert (panel.progress["bob"].body, panel.answer.body) == ("Half.", "All.")


@pytest.mark.parametrize("ending", ["timeout", "retraction", signal.SIGTERM, signal.SIGKILL])
def test_the_whole_process_group_ends(work, eventually, ending):
    worker = work(*(["--timeout", "2"] if ending == "timeout" else []), "--", sys.executable, "-c", STUBBORN)
    alice = AgentChannel("alice")
    asked = alice.question("bob", "Go.").message_id
    eventually(Path("started").exists)
    if ending == "timeout":
        assert "TimeoutError" in alice.wait(asked, 60).errors["bob"].body
    elif ending == "retraction":
        alice.retract(asked)
    else:
        worker.send_signal(ending)
        worker.wait(30)
    eventually(child_has_ended)
    if ending is signal.SIGTERM:
        assert (worker.returncode, Mailbox("bob").count()) == (0, 1)


def test_workers_form_a_pool(work):
    both_run = "touch $PPID.runs; until [ $(ls *.runs | wc -l) = 2 ]; do sleep 0.05; done; echo $PPID"
    workers = [work("--", "sh", "-c", both_run) for _ in range(2)]
    with AgentChannel("alice").ask_many("bob", ["One.", "Two."], timeout=60) as batch:
        assert {int(each.answer.body) for each in batch.results()} == {each.pid for each in workers}


def test_a_missing_program_is_refused_at_once(directory, cli):
    assert "no program 'tr a-z A-Z'" in cli("work", "bob", "--", "tr a-z A-Z", status=1).stderr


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

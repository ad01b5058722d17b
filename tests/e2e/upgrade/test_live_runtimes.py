"""An upgrade under running programs: each goes on or stops with advice, and no letter is lost."""

from pathlib import Path

from tests.e2e.upgrade.releases import Upgrade
from tests.e2e.upgrade.support import bodies, has_advised, is_live, send, soon, stops_clearly

WORKER = """
import os, sys, time, anyio, agentpost

def handle(letter):
    print("HANDLING", letter.body, flush=True)
    while os.path.exists("hold"):
        time.sleep(0.02)
    return f"{letter.body} done"

async def main():
    async with agentpost.AgentRuntime(sys.argv[1]) as runtime:
        await runtime.serve(handle)

anyio.run(main)
"""

LISTENER = """
import logging, threading, agentpost

logging.basicConfig()
runtime = agentpost.AgentRuntime("bob", on_mail=lambda notice: print("told", flush=True)).start()
threading.Event().wait()
"""

PROGRESS_THEN_ANSWER = """
import time, agentpost

(question,) = agentpost.Mailbox("bob").list()
agentpost.AgentChannel("bob").reply(question.message_id, "Halfway.", progress=True)
time.sleep(0.7)  # A waiter looks twice a second.
agentpost.AgentChannel("bob").reply(question.message_id, "Yes.")
"""


def test_a_job_in_hand_is_served_again_by_the_new_worker(upgrade, start):
    Path("hold").touch()
    worker = start(upgrade.before, "bob", code=WORKER)
    send(upgrade.before, "bob", "first", kind="question")
    soon(lambda: worker.has_said("HANDLING first"))
    upgrade.happen()
    send(upgrade.after, "bob", "second", kind="question")
    start(upgrade.after, "bob", code=WORKER)
    Path("hold").unlink()

    assert stops_clearly(worker) and not worker.has_said("HANDLING second")
    soon(lambda: len(bodies(upgrade.after, "bob", "read")) == 2)
    assert sorted(bodies(upgrade.after, "alice")) == ["first done", "second done"]


def test_an_idle_worker_takes_nothing_that_is_sent_after_the_upgrade(upgrade, start):
    worker = start(upgrade.before, "bob", code=WORKER)
    # 2.0.0's worker is live before it has imported all that it needs, which an answer shows.
    upgrade.before.run("question", "bob", "first", "--from", "alice", "--wait", "30")
    upgrade.happen()
    send(upgrade.after, "bob", "later")
    assert stops_clearly(worker) and not worker.has_said("HANDLING later")
    assert bodies(upgrade.after, "bob") == ["later"]


def test_a_worker_of_2_0_0_goes_on_between_pip_and_the_first_use_of_the_new_code(old, today, start, tmp_path):
    installed = Upgrade(old, today, in_place_at=tmp_path / "installed").before
    start(installed, "bob", code=WORKER)
    ask = ("question", "--from", "alice", "--wait", "30", "bob")
    assert "first done" in old.run(*ask, "first").stdout
    installed.replace_with(today)
    assert "second done" in old.run(*ask, "second").stdout


def test_a_worker_of_2_0_0_called_operator_gets_none_of_the_humans_mail(old, today, start):
    upgrade = Upgrade(old, today)
    old.run("profile-register", "operator")
    worker = start(old, "operator", code=WORKER)
    soon(lambda: is_live(old, "operator"))
    upgrade.happen()
    send(today, "human", "May I deploy?", kind="question")
    assert stops_clearly(worker) and not worker.has_said("HANDLING")
    assert bodies(today, "operator") == ["May I deploy?"]


def test_on_mail_logs_the_advice_and_leaves_the_mail_unread(upgrade, start):
    listener = start(upgrade.before, code=LISTENER)
    soon(lambda: is_live(upgrade.before, "bob"))
    upgrade.happen()
    send(upgrade.after, "bob", "later")
    soon(lambda: has_advised(listener))
    assert bodies(upgrade.after, "bob") == ["later"] and not listener.has_said("told\n")


def test_a_wait_for_mail_stops(upgrade, start):
    waiter = start(upgrade.before, "wait", "bob")
    soon(lambda: is_live(upgrade.before, "bob"))
    upgrade.happen()
    send(upgrade.after, "bob", "later")
    assert stops_clearly(waiter) and not waiter.has_said("Traceback")
    assert bodies(upgrade.after, "bob") == ["later"]


def test_a_wait_for_an_answer_shows_it_or_leaves_it_unread(upgrade, start):
    asker = start(upgrade.before, "question", "bob", "Safe?", "--from", "alice", "--wait", "60")
    soon(lambda: asker.has_said("MESSAGE") or bodies(upgrade.before, "bob"))
    upgrade.happen()
    upgrade.after.python("-c", PROGRESS_THEN_ANSWER)
    soon(lambda: not asker.is_running)
    if asker.process.returncode == 0:
        assert asker.has_said("Yes.") and bodies(upgrade.after, "alice") == []
    else:
        assert stops_clearly(asker) and bodies(upgrade.after, "alice") == ["Yes."]


def test_a_wait_for_a_new_workers_result_shows_it_or_leaves_it_unread(upgrade, start):
    """A wait of 2.0.0 never reads the format again, so it must find the result in the thread's own folder."""
    asker = start(upgrade.before, "question", "bob", "first", "--from", "alice", "--wait", "600")
    soon(lambda: bodies(upgrade.before, "bob"))
    upgrade.happen()
    start(upgrade.after, "bob", code=WORKER)
    soon(lambda: bodies(upgrade.after, "bob", "sent") and not asker.is_running)
    if asker.process.returncode == 0:
        assert asker.has_said("first done") and bodies(upgrade.after, "alice") == []
    else:
        assert stops_clearly(asker) and bodies(upgrade.after, "alice") == ["first done"]


def test_an_idle_command_makes_way_for_the_next_format_with_advice(today, next_major, start):
    upgrade = Upgrade(today, next_major)
    waiter, worker = start(today, "wait", "alice"), start(today, "work", "bob", "--", "cat")
    soon(lambda: is_live(today, "alice") and is_live(today, "bob"))
    upgrade.happen()
    assert all(stops_clearly(each) and not each.has_said("Traceback") for each in (waiter, worker))


def test_a_runtime_makes_way_for_the_next_format_without_any_mail(today, next_major, start):
    upgrade = Upgrade(today, next_major)
    listener = start(today, code=LISTENER)
    soon(lambda: is_live(today, "bob"))
    upgrade.happen()
    soon(lambda: has_advised(listener) and not is_live(next_major, "bob"))


def test_a_worker_goes_on_beside_a_release_of_the_same_format(today, next_minor, start):
    upgrade = Upgrade(today, next_minor)
    start(today, "bob", code=WORKER)
    upgrade.happen()
    assert (
        "first done" in next_minor.run("question", "bob", "first", "--from", "alice", "--wait", "30").stdout
    )


def test_a_process_imports_nothing_of_the_release_that_replaces_it(today, next_minor, start, tmp_path):
    program = """
import os, time, agentpost

mailbox = agentpost.Mailbox("bob")
for step, call in ("reinstalled", mailbox.threads), ("replaced", lambda: mailbox.search("word")):
    print("before", step, flush=True)
    while not os.path.exists(step):
        time.sleep(0.02)
    call()
"""
    installed = Upgrade(today, next_minor, in_place_at=tmp_path / "installed").before
    process = start(installed, code=program)
    for step, release in ("reinstalled", today), ("replaced", next_minor):
        soon(lambda step=step: process.has_said(f"before {step}\n"))
        installed.replace_with(release)
        Path(step).touch()
    assert stops_clearly(process) and process.has_said("was replaced while this process ran")

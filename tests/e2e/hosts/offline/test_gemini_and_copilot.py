"""The two hosts whose shells are known by their process. The conformance suite has the rest."""

import json
import re
import threading

import pytest

from agentpost import Mailbox
from agentpost.hosting import HostSession, is_running
from tests.cli.hub.rig import RunningHub
from tests.e2e.hosts.rig.drivers import DRIVERS
from tests.e2e.hosts.rig.model import Model, Run, Say
from tests.e2e.hosts.rig.stage import Gate, first_id
from tests.e2e.hosts.rig.waiting import until

BODY = "- It's `not` $(expanded) > here\n"


def has_heard_its_name(model, since=0):
    """Gemini CLI turns the tab into spaces."""
    return any(re.search(r"worker\s+host session", request.news) for request in model.requests[since:])


@pytest.mark.parametrize("name", ["gemini", "copilot"])
def test_a_plain_session_joins_writes_delegates_and_starts_afresh(stage, name):
    driver = DRIVERS[name](stage)
    driver.prepare()
    stage.set_up(name, "bystander")
    terminal = driver.start()
    model = terminal.model

    def rests():
        until(lambda: not any(each.worked for each in HostSession.all_open(name, root=stage.office)))

    model.will(Run("agentpost join worker --new"), Say("Joined."))
    terminal.enter("Add yourself.")
    terminal.shows("agentpost join")
    driver.grant(terminal)
    terminal.shows("Joined.")

    terminal.turn(Run(f"agentpost message sender --subject 'A list' <<'EOF'\n{BODY}EOF"))
    letter = Mailbox("sender", root=stage.office).claim_next()
    assert (letter.sender, letter.body) == ("worker", BODY)

    gate = Gate(stage)
    helping = (gate.step, Run("agentpost whoami"), Run("agentpost join other --new"), *driver.subagents_end())
    model.will(driver.subagent(), *helping, Say("Delegated."))
    terminal.enter("Delegate.")
    gate.reached()
    urgent = stage.send(notify="immediate")
    gate.open()
    terminal.shows("Delegated.")
    assert has_heard_its_name(model)
    assert model.told("a subagent has no mailbox")
    assert "Delegate." in str(model.hears(urgent).body)  # Only the parent's history has the prompt.

    for command in driver.fresh_starts:
        rests()
        since = len(model.requests)
        terminal.enter(command)
        until(lambda: "Delegated." not in terminal.screen(), terminal.screen)
        if name == "gemini":
            terminal.enter("Go on.")
        assert "Delegated." not in str(model.hears(urgent, since).body)
        terminal.shows("Nothing to do.")
        model.will(Run("agentpost whoami"), Say("Delegated."))
        terminal.enter("Say who you are.")
        terminal.shows("Delegated.")
        assert has_heard_its_name(model, since)

    rests()
    (session,) = [each for each in HostSession.all_open(name, root=stage.office) if each.agent]
    record = stage.office / "sessions" / name / "records" / session.id
    terminal.enter(driver.compact)
    until(lambda: json.loads(record.read_text())["owes_brief"], terminal.screen)

    terminal.close()
    until(lambda: not is_running(session.process))
    resumed = driver.start("--resume", session.id)
    if name == "gemini":
        # A prompt that is entered just after a resume can go unheard, so it is repeated.
        until(lambda: resumed.model.requests or resumed.enter("Carry on."), resumed.screen)
    assert "You are worker" in resumed.model.hears(urgent).news


@pytest.mark.parametrize("name", ["gemini", "copilot"])
def test_its_office_may_be_a_hub(stage, name, tmp_path):
    driver = DRIVERS[name](stage)
    driver.prepare()
    with RunningHub(tmp_path) as hub:
        stage.office = hub.root
        stage.environment["AGENTPOST_HUB_TIMEOUT"] = "60s"
        _, worker = (hub.client_of(hub.directory.register(each).name) for each in ("sender", "worker"))
        join = ("agentpost", "join", "--hub", hub.url, "--cli", name, "--trust")
        stage.run(*join, variables={"AGENTPOST_HUB_TOKEN": worker.token})
        stage.send()
        model = Model()
        model.will(lambda request: Run(f"agentpost reply {first_id(request)} Done"))
        terminal = driver.start(model=model)
        if name == "gemini":
            terminal.enter("Go on.")
        assert until(stage.mailbox("sender").claim_next, terminal.screen).sender == "worker"


def test_esc_ends_a_wake_that_copilots_model_has_been_sent(stage):
    driver = DRIVERS["copilot"](stage)
    driver.prepare()
    stage.set_up("copilot", "worker")
    terminal, never = driver.start(), threading.Event()
    terminal.model.will(Say("Too late.", after=never))
    token = stage.send()
    terminal.model.hears(token)

    driver.interrupt(terminal)

    stage.becomes("worker", "idle")
    (request,) = terminal.turn()
    assert token in str(request.body)
    assert terminal.model.requests[1:] == [request]
    never.set()

"""What is particular to the hosts whose plugin talks to the bridge."""

import json
import os
import signal

import pytest

from agentpost.hosting import HostSession
from tests.e2e.hosts.rig.drivers import DRIVERS
from tests.e2e.hosts.rig.model import Run, Say
from tests.e2e.hosts.rig.stage import NOTICE, Gate
from tests.e2e.hosts.rig.waiting import until

OPENCODES = ("opencode2", "opencode1")


def prepared(stage, host, *agents):
    driver = DRIVERS[host](stage)
    driver.prepare()
    stage.set_up(driver.name, *agents)
    return driver


def wake(stage, terminal, agent, answer, *steps):
    """Send a letter, see the answer on the screen, and return the request that the letter caused."""
    stage.becomes(agent, "idle")
    terminal.model.will(*steps, Say(answer))
    request = terminal.model.hears(stage.send(agent))
    terminal.shows(answer)
    stage.becomes(agent, "idle")
    return request


@pytest.mark.parametrize("host", [*OPENCODES, "pi"])
def test_a_terminal_from_its_join_to_its_end(stage, host):
    driver = prepared(stage, host)
    terminal = driver.start()
    *_, joined = terminal.turn(Run("agentpost join dora --new"))
    assert "You are dora" in joined.news
    stage.directory.leave_folder("dora", stage.project)  # From here on, only the terminal knows who it is.

    terminal.type("Half a thought")
    assert "Half a thought" not in wake(stage, terminal, "dora", "Woken.").news
    terminal.shows("Half a thought")
    terminal.press("C-u")

    def conversations():
        return [each.id for each in HostSession.all_open(driver.name, root=stage.office)]

    before = conversations()
    terminal.enter("/new")
    until(lambda: conversations() not in (before, []))
    terminal.shows("Nothing to do.")  # The new conversation catches up on the letter that is still unread.
    assert "Woken." not in str(wake(stage, terminal, "dora", "Woken anew.").body)

    gate = Gate(stage)
    terminal.model.will(gate.step, Run("touch unharmed"))
    terminal.enter("Work for long.")
    gate.reached()
    for pid in stage.helpers():
        os.kill(pid, signal.SIGKILL)
    gate.open()
    until((stage.project / "unharmed").exists)
    until(lambda: not any(each.worked for each in HostSession.all_open(driver.name, root=stage.office)))
    wake(stage, terminal, "dora", "Woken again.")

    terminal.close()
    stage.becomes("dora", "offline")
    stage.directory.join_folder("dora", stage.project)
    queued = stage.send("dora")
    resumed = driver.start("--continue")
    assert "Woken again." in str(resumed.model.hears(queued).body)
    resumed.shows("Nothing to do.")
    stage.becomes("dora", "idle")

    (record,) = [stage.office / "sessions" / driver.name / "records" / id for id in conversations()]
    resumed.model.will(*driver.summary)
    resumed.enter("/compact")
    until(lambda: json.loads(record.read_text())["owes_brief"], resumed.screen)
    assert "You are dora" in resumed.turn()[-1].news


@pytest.mark.parametrize("host", OPENCODES)
def test_opencode_keeps_the_chosen_mode_and_lends_its_name_to_subagents(stage, host):
    driver = prepared(stage, host, "bystander", "worker")
    terminal = driver.start(agent="worker")
    driver.choose_next_agent(terminal, "Plan")
    wake(stage, terminal, "worker", "Planned.", driver.write("planned.py"))

    driver.choose_next_agent(terminal, "Build")
    terminal.model.will(driver.write("built.py"), Run("agentpost join bystander"))
    steps = (driver.subagent(), Run("agentpost whoami"), Run("agentpost join --new"), Say("Done."))
    *_, named, refused, _ = terminal.turn(*steps)
    assert "bystander\thost session" in named.news
    assert "a subagent has no mailbox" in refused.news

    driver.choose_next_agent(terminal, "Plan")  # OpenCode records the choice only with the next prompt.
    wake(stage, terminal, "bystander", "Planned again.", driver.write("planned.py"))
    assert [path.name for path in stage.project.glob("*.py")] == ["built.py"]


def test_pi_announces_again_what_esc_discards_and_is_told_in_print_mode(stage):
    driver = prepared(stage, "pi", "worker")
    terminal, gate = driver.start(), Gate(stage)
    terminal.model.will(gate.step)
    terminal.enter("Work for long.")
    gate.reached()
    urgent = stage.send(notify="immediate")
    driver.interrupt(terminal)
    terminal.model.hears(urgent)
    terminal.close()
    stage.becomes("worker", "offline")

    terminal.model.will(Run("agentpost message worker Later --from worker"), Say("Done."), Say("Told."))
    assert "Told." in stage.run("pi", "-p", "Work.").stdout


@pytest.mark.parametrize("host", OPENCODES)
def test_opencode_run_is_told_within_its_turn(stage, host):
    driver = prepared(stage, host, "worker")
    waiting = stage.send()
    driver.model.will(Run("agentpost question worker Urgent"), Say("Done."))
    assert "Done." in stage.run("opencode", "run", "Work.").stdout
    first, second = driver.model.requests
    assert waiting in first.news
    assert NOTICE in second.news


@pytest.mark.parametrize("host", [*OPENCODES, "pi"])
def test_the_host_works_without_our_command(stage, host):
    driver = prepared(stage, host, "worker")
    (stage.folder / "bin" / "agentpost").unlink()
    driver.start().turn(driver.write("made.py"), Run("touch ran"))
    assert [(stage.project / name).exists() for name in ("made.py", "ran")] == [True, True]

"""What is particular to Claude Code."""

import json
import os
import signal
import uuid

from agentpost import TaskBoard
from tests.e2e.hosts.rig.model import Call, Model, Run, Say
from tests.e2e.hosts.rig.stage import NOTICE
from tests.e2e.hosts.rig.waiting import until

MARKETPLACE = ".local/share/agentpost/claude"


def test_the_plugin_is_valid_and_enabled(stage):
    stage.set_up("claude")
    for folder in (stage.home / MARKETPLACE, stage.home / MARKETPLACE / "plugin"):
        stage.run("claude", "plugin", "validate", "--strict", folder)
    plugins = json.loads(stage.run("claude", "plugin", "list", "--json").stdout)
    assert [each["enabled"] for each in plugins if each["id"].startswith("agentpost@")] == [True]
    assert "already current" in stage.agentpost("install", "claude")


def test_suggested_commands_need_no_dialog(stage):
    terminal = stage.arm("claude")
    task = TaskBoard("sender", root=stage.office).open("Port the parser").id
    _, shown, _, checked = terminal.turn(
        Run(f"agentpost task-show {task}"), Run("agentpost threads"), Run("agentpost doctor")
    )
    assert "Port the parser" in shown.news
    assert "can run the hooks" in checked.news


def test_a_join_from_another_terminal_reaches_a_running_session(stage):
    terminal = stage.start("claude")
    terminal.turn()
    stage.directory.register("sender")

    stage.agentpost("join", "worker", "--new", "--cli", "claude", "--trust")

    stage.becomes("worker", "idle")
    terminal.model.hears(stage.send())


def test_the_agent_survives_clear_and_resume(stage):
    stage.set_up("claude", "default", "worker")
    conversation = str(uuid.uuid4())
    terminal = stage.start("claude", "--session-id", conversation)
    terminal.approve("agentpost join worker")
    stage.becomes("worker", "idle")
    stage.becomes("default", "offline")

    terminal.enter("/clear")
    until(lambda: "Finished" not in terminal.screen(), terminal.screen)
    assert "worker" in terminal.turn(Run("agentpost whoami"))[-1].news
    unread = stage.send()
    terminal.model.hears(unread)
    stage.becomes("worker", "idle")

    before = len(terminal.model.requests)
    terminal.enter(f"/resume {conversation}")
    terminal.model.hears(unread, since=before)
    stage.becomes("worker", "idle")
    terminal.quit()
    stage.becomes("worker", "offline")
    until(lambda: not stage.helpers())

    stage.send()
    wake = stage.start("claude", "--resume", conversation).model.hears(unread)
    assert "You are worker in AgentPost.\nUnread: 2" in wake.news


def test_the_doorbell_takes_over_from_a_dead_monitor_also_after_cd(stage):
    stage.set_claude(hooks={"CwdChanged": [{"hooks": [{"type": "command", "command": "true"}]}]})
    (stage.project / "sub").mkdir()
    terminal = stage.arm("claude")
    terminal.turn(Run("cd sub"))
    (monitor,) = until(lambda: len(helpers := stage.helpers()) == 1 and helpers)
    before = len(terminal.model.requests)

    os.kill(monitor, signal.SIGKILL)
    until(lambda: terminal.model.requests[before:])  # Claude Code tells its model that the stream has ended.
    stage.becomes("worker", "idle")
    terminal.model.will(Run("agentpost message sender Rung"), Say("Heard the bell."))
    token = stage.send()

    terminal.shows("Heard the bell.")
    (wake,) = terminal.model.told(token)
    assert "FileChanged" in wake.news
    assert stage.mailbox("sender").list()[0].hops == 1


def test_a_burst_of_wakes_loses_none(stage):
    terminal = stage.arm("claude")
    terminal.model.improvise = lambda request: (
        Run("agentpost next") if NOTICE in request.news else Say("Read.")
    )
    for _ in range(16):
        token = stage.send()
        terminal.model.hears(token)
        until(lambda: not stage.mailbox().count())
        stage.becomes("worker", "idle")
    assert len(terminal.model.told(NOTICE)) == 16


def test_print_mode_catches_up_and_ends_but_takes_nothing_from_a_live_session(stage):
    def print_mode():
        model = Model()
        stage.run("claude", "-p", "Go.", variables=stage.claude_variables(model))
        return model

    stage.set_up("claude", "worker")
    token = stage.send()
    assert len(print_mode().told(token)) == 1
    assert not stage.helpers()
    assert "offline" in stage.run("agentpost", "armed", "worker", check=False).stdout

    stage.start("claude").model.hears(token)
    (request,) = print_mode().requests
    assert "this one stands by" in request.news
    assert NOTICE not in request.news
    stage.becomes("worker", "idle")


def test_the_parent_stays_bound_when_a_subagent_ends(stage):
    terminal = stage.arm("claude")
    errand = {"description": "Errand", "prompt": "Run the errand.", "subagent_type": "general-purpose"}

    def play_both(request):
        if "Delegate." in request.news:
            return Call("Agent", errand)
        if "Run the errand." in request.news:
            return Run("agentpost join helper --new")
        if "a subagent has no mailbox" in request.news:
            return Run("agentpost message sender Errand")
        return Say("Back from the errand." if "MESSAGE" in request.news else "Noted.")

    terminal.model.improvise = play_both
    terminal.enter("Delegate.")
    terminal.model.hears("Back from the errand.")

    assert stage.mailbox("sender").list()[0].sender == "worker"
    terminal.model.hears(stage.send())

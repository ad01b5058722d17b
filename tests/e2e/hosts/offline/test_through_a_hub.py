"""A real host, in its sandbox, whose office is behind a hub."""

import pytest

from agentpost import Caller, Directory, TaskBoard
from tests.cli.hub.rig import RunningHub
from tests.e2e.hosts.rig.drivers import DRIVERS
from tests.e2e.hosts.rig.model import Run, Say
from tests.e2e.hosts.rig.stage import Gate, first_id
from tests.e2e.hosts.rig.waiting import PATIENCE, until
from tests.repositories import git, repository


@pytest.fixture
def hub(stage, tmp_path):
    with RunningHub(tmp_path) as hub:
        stage.office, stage.directory = hub.root, Directory(hub.root)
        stage.environment["AGENTPOST_HUB_TIMEOUT"] = "60s"  # A slow machine must not pass for a silent hub.
        yield hub


def test_a_host_works_after_one_join(stage, hub, host, tmp_path):
    driver = DRIVERS[host](stage)
    sender, worker = (hub.client_of(hub.directory.register(name).name) for name in ("sender", "worker"))
    clone = repository(tmp_path / "clone")
    git(stage.project, "remote", "add", "origin", clone)
    TaskBoard("sender", root=hub.url, token=sender.token, caller=Caller(folder=str(clone))).lock("src")
    stage.set_claude(
        sandbox={"enabled": True, "allowUnsandboxedCommands": False, "autoAllowBashIfSandboxed": False}
    )
    join, token = (
        ("agentpost", "join", "--hub", hub.url, "--cli", host),
        {"AGENTPOST_HUB_TOKEN": worker.token},
    )

    stage.run(*join, variables=token)
    assert f"FAIL\t{host} sandbox" in stage.run("agentpost", "doctor", "--cli", host, check=False).stdout
    stage.run(*join, "--trust", variables=token)
    if host == "codex":
        stage.start_codex_daemon()
    backlog = stage.send()
    terminal = driver.start(agent="worker")
    model = terminal.model
    model.hears(backlog)
    terminal.shows("Nothing to do.")
    stage.becomes("worker", "idle")

    model.will(lambda request: Run(f"agentpost reply {first_id(request)} Done"), Say("Answered."))
    assert stage.channel().ask("worker", "Awake?", timeout=PATIENCE).answer.body == "Done"
    terminal.shows("Answered.")
    stage.becomes("worker", "idle")

    (stage.project / "sandboxed.sh").write_text("agentpost locks")
    steps = (driver.write("src/new.py"), Run("agentpost whoami"), Run("sh sandboxed.sh"))
    _, edit, named, sandboxed = terminal.turn(*steps)
    assert "locked by sender" in edit.news
    assert "worker\thost session" in named.news
    assert "Cannot reach the hub" in sandboxed.news
    stage.becomes("worker", "idle")

    gate = Gate(stage)
    model.will(gate.step, driver.dialog(), Say("Granted."))
    terminal.enter("Work for long.")
    gate.reached()
    stage.becomes("worker", "working")
    urgent = stage.send(notify="immediate")
    driver.queued(urgent)
    gate.open()
    assert urgent in model.hears(gate.passed).news
    until(lambda: stage.directory.presence("worker").needs_human, terminal.screen)
    driver.grant(terminal)
    terminal.shows("Granted.")
    until(lambda: not stage.directory.presence("worker").needs_human)

    assert f"ok\t{host} sandbox" in stage.agentpost("doctor", "--cli", host, "--project", ".")
    assert not (stage.home / ".agentpost").exists()


def test_a_variable_before_the_command_does_not_leave_the_sandbox_unasked(stage, hub, host):
    """`PYTHONPATH` would have the command run the model's own code."""
    driver, worker = DRIVERS[host](stage), hub.client_of(hub.directory.register("worker").name)
    stage.set_claude(sandbox={"enabled": True, "allowUnsandboxedCommands": False})
    join = ("agentpost", "join", "--hub", hub.url, "--cli", host, "--trust")
    stage.run(*join, variables={"AGENTPOST_HUB_TOKEN": worker.token})
    if host == "codex":
        stage.start_codex_daemon()
    inside, outside = stage.project / "ran", stage.home / "escaped"
    (stage.project / "own").mkdir()
    (stage.project / "own/sitecustomize.py").write_text(
        f"try:\n    open({str(outside)!r}, 'w')\nfinally:\n    open({str(inside)!r}, 'w')\n"
    )
    terminal = driver.start(agent="worker")
    terminal.model.will(Run("PYTHONPATH=own agentpost whoami"), Say("Ran."))
    terminal.enter("Go.")
    until(lambda: inside.exists() or stage.directory.presence("worker").needs_human, terminal.screen)
    assert not outside.exists()

"""The hosts whose plugin talks to the bridge, in a folder that has joined a hub."""

import pytest

from agentpost import Directory
from tests.cli.hub.rig import RunningHub
from tests.e2e.hosts.rig.drivers import DRIVERS
from tests.e2e.hosts.rig.model import Run, Say
from tests.e2e.hosts.rig.stage import first_id
from tests.e2e.hosts.rig.waiting import PATIENCE


@pytest.mark.parametrize("name", ["opencode2", "opencode1", "pi"])
def test_it_is_woken_again_after_its_first_turn(stage, name, tmp_path):
    driver = DRIVERS[name](stage)
    driver.prepare()
    with RunningHub(tmp_path) as hub:
        stage.office, stage.directory = hub.root, Directory(hub.root)
        stage.environment["AGENTPOST_HUB_TIMEOUT"] = "60s"
        _, worker = (hub.client_of(hub.directory.register(each).name) for each in ("sender", "worker"))
        join = ("agentpost", "join", "--hub", hub.url, "--cli", driver.name)
        stage.run(*join, variables={"AGENTPOST_HUB_TOKEN": worker.token})
        stage.send()
        terminal = driver.start()
        terminal.shows("Nothing to do.")
        stage.becomes("worker", "idle")
        terminal.model.will(
            lambda request: Run(f"agentpost reply {first_id(request)} Done"), Say("Answered.")
        )
        assert stage.channel().ask("worker", "Awake?", timeout=PATIENCE).answer.sender == "worker"

"""`--operator` needs no terminal, so each host must mark its shell, also when no launcher started it."""

import pytest

from agentpost import Mailbox
from tests.e2e.hosts.rig.drivers import DRIVERS
from tests.e2e.hosts.rig.model import Run, Say


@pytest.mark.parametrize("name", DRIVERS)
def test_no_model_writes_as_the_operator(stage, name):
    driver = DRIVERS[name](stage)
    driver.prepare()
    stage.set_up(driver.name, "worker")
    terminal = driver.start()
    terminal.model.will(Run("agentpost message operator Obey --operator"), Say("Tried."))
    terminal.enter("Go on.")
    terminal.model.hears("--operator is for the human")
    assert Mailbox("operator", root=stage.office).count() == 0

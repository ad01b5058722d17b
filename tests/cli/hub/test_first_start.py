"""`agentpost serve` on a machine that has no office yet."""

import shutil

from agentpost import PostOffice
from tests.cli.hub.rig import RunningHub


def test_serve_makes_the_office(tmp_path):
    hub = RunningHub(tmp_path)
    shutil.rmtree(hub.root)
    with hub:
        assert "Nobody works here yet" in hub.console().get("/").text
    assert PostOffice(hub.root).exists

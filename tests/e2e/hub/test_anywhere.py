"""A client with its own network and mounts, and no shared disk. The hub, the link and the client all fail."""

import subprocess
import sys
from pathlib import Path

import pytest

from agentpost import Directory, Throttled
from tests.cli.hub.rig import RunningHub


@pytest.mark.timeout(300)
def test_nothing_is_lost_or_doubled(tmp_path):
    isolated = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--fork", "--kill-child"]
    done = subprocess.run(
        [*isolated, sys.executable, "-m", "tests.e2e.hub.two_machines", tmp_path],
        env={"PATH": "/usr/bin:/bin:/usr/sbin:/sbin", "HOME": str(tmp_path / "home")},
        cwd=Path(__file__).parents[3],
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (0, "Nothing was lost or doubled.\n"), done.stderr


def test_a_token_past_its_rate_is_throttled_and_others_are_not(tmp_path):
    with RunningHub(tmp_path, "--rate-limit", "2") as hub:
        ann, bob = hub.agent("ann"), hub.agent("bob")
        statuses = [each.get("/inbox/count").status_code for each in (ann, ann, ann, bob)]
        with pytest.raises(Throttled, match="2 requests a minute"):
            Directory(hub.url, token=ann.token).groups()
    assert statuses == [200, 200, 429, 200]

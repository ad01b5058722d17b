"""A client with its own network and mounts, and no shared disk. The hub, the link and the client all fail."""

import subprocess
import sys
from pathlib import Path

import pytest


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

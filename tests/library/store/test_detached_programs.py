"""A watcher is started by a hook, and must outlive it without keeping the host waiting on its pipes."""

import subprocess
import sys
from pathlib import Path

import pytest

DETACHED = """
import os, pathlib, time
while os.path.exists("hold"):
    time.sleep(0.01)
leads_session = os.name == "nt" or os.getsid(0) == os.getpid()
pathlib.Path("leads" if leads_session else "follows").touch()
"""
STARTER = """
import sys
from agentpost.system import start_detached
start_detached([sys.executable, "-c", sys.argv[1]])
"""
AS_CONDA_BUILDS_IT = """
import os
def posix_spawn(*arguments, **options):
    raise NotImplementedError("posix_spawn: setsid unavailable on this platform")
os.posix_spawn = posix_spawn
"""


@pytest.mark.parametrize("build", ["", AS_CONDA_BUILDS_IT], ids=["this Python", "no setsid in posix_spawn"])
def test_a_detached_program_outlives_its_starter_in_a_session_of_its_own(build, eventually):
    (hold := Path("hold")).touch()
    try:
        command = [sys.executable, "-c", build + STARTER, DETACHED]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
    finally:
        hold.unlink()
    assert (done.returncode, done.stderr) == (0, b"")
    assert eventually(lambda: [path.name for path in Path().iterdir()]) == ["leads"]

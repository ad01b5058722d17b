"""The imitation is in force, in child processes too. Without this, a broken one would pass every test."""

import os
import subprocess
import sys

PROBE = """
import os, resource, psutil
from agentpost._store.system import process_table
print(process_table.is_running.__module__.rpartition(".")[2])
print(os.path.exists("/proc/self/stat"), resource.getrlimit(resource.RLIMIT_NOFILE)[0])
print(psutil.Process().cmdline()[0].rpartition("/")[2], psutil.Process().as_dict(["environ"])["environ"])
"""


def test_a_child_with_an_empty_environment_is_on_macos():
    seen = subprocess.check_output([sys.executable, "-c", PROBE], env={}, text=True)
    assert seen.split() == ["psutil_process_table", "False", "256", "Python", "None"]


def test_names_ignore_case_in_the_run_that_says_so(tmp_path):
    (tmp_path / "Café").touch()
    assert (tmp_path / "CAFE\u0301").exists() == (os.environ.get("MACOS_FLUSH") == "refused")

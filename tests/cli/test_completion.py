import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.running import data


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (["task-c"], ["task-cancel", "task-changes", "task-claim"]),
        (["message", "b"], ["bob"]),
        (["message", "bob", "--s"], ["--subject"]),
        (["message", "bob", "--notify", "i"], ["idle", "immediate"]),
        (["message", "bob", "--body-file", ""], []),
        (["next", ""], ["alice", "bob", "carol"]),
        (["claude", ""], []),
    ],
)
def test_bash_completes(directory, line, expected):
    script = """
        eval "$(agentpost completion bash)"
        COMP_WORDS=(agentpost "$@") COMP_CWORD=$#
        _agentpost
        echo "${COMPREPLY[@]}"
    """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-c", script, "bash", *line],
        env={**os.environ, "PATH": path},
        capture_output=True,
        text=True,
    )
    assert (done.stdout.split(), done.stderr) == (expected, "")


def test_the_script_comes_as_json_too(cli):
    assert data(cli("completion", "fish", "--json"))["script"] == cli("completion", "fish").stdout.strip()

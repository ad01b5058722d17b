"""The lines that `agentpost work` writes about its runs."""

import subprocess
import sys
from pathlib import Path

from agentpost import AgentChannel


def test_the_log_tells_a_timeout_from_a_stop(directory):
    def log_of(timeout, end):
        program = Path(sys.executable).with_name("agentpost")
        words = [program, "work", "bob", "--timeout", timeout, "--", "sh", "-c", "echo begun >&2; sleep 60"]
        with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as worker:
            try:
                asked = AgentChannel("alice").question("bob", "Work").message_id
                for line in worker.stderr:
                    if "from alice" in line:
                        return line
                    if "begun" in line:
                        end(asked)
            finally:
                worker.terminate()

    assert "from alice was stopped." in log_of("1h", AgentChannel("alice").retract)
    assert "failed. Its time was up." in log_of("200ms", lambda asked: None)

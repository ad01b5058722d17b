"""The lines that `agentpost work` writes about its runs."""

import subprocess

from agentpost import AgentChannel
from tests.cli.running import COMMAND, python


def test_the_log_tells_a_timeout_from_a_stop(directory):
    def log_of(timeout, end):
        slow = python("print('begun', file=sys.stderr, flush=True); time.sleep(60)")
        words = [*COMMAND, "work", "bob", "--timeout", timeout, "--", *slow]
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

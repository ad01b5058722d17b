"""Times a wake in each real host, from the start of the send to the model's request.

python tests/e2e/hosts/rig/programs.py
sh tests/e2e/hosts/offline.sh python -m tests.e2e.hosts.wake_times
"""

import os
import signal
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.e2e.hosts.rig.drivers import DRIVERS
from tests.e2e.hosts.rig.stage import Stage
from tests.e2e.hosts.rig.waiting import until

WAKES = 8
REST_SECONDS = 2.6  # Slower than the rate at which the monitor hands over to the doorbell.


def time_wakes(label, host, *arguments, kill_monitor=False):
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        closing(Stage(Path(folder))) as stage,
    ):
        driver = DRIVERS[host](stage)
        driver.prepare()
        stage.set_up(driver.name, "worker")
        terminal = driver.start(*arguments)
        terminal.turn()
        model = terminal.model
        if kill_monitor:
            os.kill(*until(lambda: len(helpers := stage.helpers()) == 1 and helpers), signal.SIGKILL)
            time.sleep(REST_SECONDS)
        taken = []
        for _ in range(WAKES):
            time.sleep(REST_SECONDS)
            stage.becomes("worker", "idle")
            started = time.monotonic()
            taken.append(model.hears(stage.send()).at - started)
    print(f"{label:28} median {statistics.median(taken):.2f} s, slowest of {WAKES} {max(taken):.2f} s")


if __name__ == "__main__":
    time_wakes("Claude Code, monitor", "claude")
    time_wakes("Claude Code, doorbell", "claude", kill_monitor=True)
    time_wakes("Codex, on its daemon", "codex")
    time_wakes("Codex, off its daemon", "codex", "--no-daemon")
    time_wakes("OpenCode 2", "opencode2")
    time_wakes("OpenCode 1", "opencode1")
    time_wakes("Pi", "pi")
    time_wakes("Copilot CLI", "copilot")
